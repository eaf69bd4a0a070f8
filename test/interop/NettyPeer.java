import static java.nio.charset.StandardCharsets.ISO_8859_1;

import com.google.protobuf.DescriptorProtos.UninterpretedOption;
import com.google.protobuf.TextFormat;
import io.netty.bootstrap.Bootstrap;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufUtil;
import io.netty.buffer.Unpooled;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelHandler;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.channel.ChannelInitializer;
import io.netty.channel.ChannelOption;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.nio.NioEventLoopGroup;
import io.netty.channel.socket.ChannelInputShutdownEvent;
import io.netty.channel.socket.SocketChannel;
import io.netty.channel.socket.nio.NioSocketChannel;
import io.netty.handler.codec.LengthFieldBasedFrameDecoder;
import io.netty.handler.codec.LengthFieldPrepender;
import io.netty.handler.codec.LineBasedFrameDecoder;
import io.netty.handler.codec.protobuf.ProtobufDecoder;
import io.netty.handler.codec.protobuf.ProtobufEncoder;
import io.netty.handler.codec.protobuf.ProtobufVarint32FrameDecoder;
import io.netty.handler.codec.protobuf.ProtobufVarint32LengthFieldPrepender;
import io.netty.handler.codec.string.LineEncoder;
import io.netty.handler.codec.string.LineSeparator;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;

/**
 * Netty's side of netty.py. All framing is done by Netty's own codecs.
 *
 * <p>Each line of input is PORT, DIRECTORY, KIND and any SETTING=NUMBER, between tabs. It connects,
 * sends the files 0, 1, ... of DIRECTORY/send as frames, keeps those that come as files of
 * DIRECTORY/netty, and prints "done" or what went wrong. Protobuf's files are in its text format.
 */
final class NettyPeer extends ChannelInboundHandlerAdapter {
    private static final int LIMIT = 16 << 20;
    private static final int PATIENCE_SECONDS = 60;

    private final int port;
    private final Path directory;
    private final String kind;
    private final Map<String, Integer> settings = new HashMap<>();
    private final CompletableFuture<Void> ended = new CompletableFuture<>();
    private int received;

    private NettyPeer(String[] words) {
        port = Integer.parseInt(words[0]);
        directory = Path.of(words[1]);
        kind = words[2];
        for (int i = 3; i < words.length; i++) {
            String[] setting = words[i].split("=");
            settings.put(setting[0], Integer.valueOf(setting[1]));
        }
    }

    private int setting(String name) {
        return settings.getOrDefault(name, 0);
    }

    private ChannelHandler[] codecs() {
        switch (kind) {
        case "line":
            LineSeparator end = setting("crlf") != 0 ? LineSeparator.WINDOWS : LineSeparator.UNIX;
            return new ChannelHandler[] {
                new LineBasedFrameDecoder(LIMIT, setting("keep_end") == 0, true),
                new LineEncoder(end, ISO_8859_1)};
        case "length":
            ByteOrder order =
                setting("little_endian") != 0 ? ByteOrder.LITTLE_ENDIAN : ByteOrder.BIG_ENDIAN;
            // The decoder adds its adjustment to the field, and the prepender to the length.
            return new ChannelHandler[] {
                new LengthFieldBasedFrameDecoder(order, LIMIT, setting("offset"), setting("width"),
                                                 setting("adjustment"), setting("strip"), true),
                new LengthFieldPrepender(order, setting("width"), -setting("adjustment"), false)};
        case "varint":
            return new ChannelHandler[] {
                new ProtobufVarint32FrameDecoder(), new ProtobufVarint32LengthFieldPrepender()};
        case "protobuf":
            return new ChannelHandler[] {
                new ProtobufVarint32FrameDecoder(), new ProtobufVarint32LengthFieldPrepender(),
                new ProtobufDecoder(UninterpretedOption.getDefaultInstance()), new ProtobufEncoder()};
        default:
            throw new IllegalArgumentException(kind);
        }
    }

    private ChannelFuture send(SocketChannel channel, byte[] contents) throws IOException {
        if (kind.equals("line"))
            return channel.writeAndFlush(new String(contents, ISO_8859_1));
        if (kind.equals("protobuf"))
            return channel.writeAndFlush(
                TextFormat.parse(new String(contents, ISO_8859_1), UninterpretedOption.class));
        ByteBuf bytes = Unpooled.wrappedBuffer(contents);
        // The prepender has no offset, so what goes ahead of the field is written past it.
        if (setting("offset") > 0)
            channel.pipeline().context(LengthFieldPrepender.class)
                .write(bytes.readRetainedSlice(setting("offset")));
        return channel.writeAndFlush(bytes);
    }

    @Override
    public void channelRead(ChannelHandlerContext context, Object frame) throws IOException {
        Path file = directory.resolve("netty/" + received++);
        if (frame instanceof ByteBuf) {
            Files.write(file, ByteBufUtil.getBytes((ByteBuf) frame));
            ((ByteBuf) frame).release();
        } else {
            Files.writeString(file, TextFormat.printer().shortDebugString((UninterpretedOption) frame));
        }
    }

    @Override
    public void userEventTriggered(ChannelHandlerContext context, Object event) {
        if (event instanceof ChannelInputShutdownEvent)
            ended.complete(null);
    }

    @Override
    public void exceptionCaught(ChannelHandlerContext context, Throwable cause) {
        ended.completeExceptionally(cause);
    }

    private void converse(EventLoopGroup group) throws Exception {
        SocketChannel channel = (SocketChannel) new Bootstrap()
            .group(group)
            .channel(NioSocketChannel.class)
            .option(ChannelOption.ALLOW_HALF_CLOSURE, true)
            .handler(new ChannelInitializer<SocketChannel>() {
                @Override
                protected void initChannel(SocketChannel fresh) {
                    fresh.pipeline().addLast(codecs()).addLast(NettyPeer.this);
                }
            })
            .connect("127.0.0.1", port).sync().channel();
        try {
            Path file;
            for (int i = 0; Files.exists(file = directory.resolve("send/" + i)); i++)
                send(channel, Files.readAllBytes(file)).get(PATIENCE_SECONDS, TimeUnit.SECONDS);
            channel.shutdownOutput().sync();
            ended.get(PATIENCE_SECONDS, TimeUnit.SECONDS);
        } finally {
            channel.close().sync();
        }
    }

    public static void main(String[] arguments) throws IOException {
        EventLoopGroup group = new NioEventLoopGroup(1);
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in));
        for (String line; (line = input.readLine()) != null;) {
            try {
                new NettyPeer(line.split("\t")).converse(group);
                System.out.println("done");
            } catch (Exception failure) {
                System.out.println(failure.toString().replace('\n', ' '));
            }
        }
        group.shutdownGracefully(0, 0, TimeUnit.SECONDS);
    }
}
