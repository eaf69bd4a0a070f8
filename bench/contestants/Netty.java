import io.netty.bootstrap.ServerBootstrap;
import io.netty.buffer.ByteBuf;
import io.netty.channel.ChannelHandler;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.channel.ChannelOption;
import io.netty.channel.EventLoop;
import io.netty.channel.nio.NioEventLoopGroup;
import io.netty.channel.socket.nio.NioServerSocketChannel;
import io.netty.util.ResourceLeakDetector;
import io.netty.util.Version;
import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.net.InetSocketAddress;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CompletableFuture;

/**
 * The Netty contestant: one loop, pooled direct buffers, one flush for all the replies to a read, and
 * no leak detection. It uses the same commands and output as workloads/main.c. It uses NIO, because
 * Debian's build has no native transport.
 */
public final class Netty {
    private static final BufferedReader COMMANDS = new BufferedReader(new InputStreamReader(System.in));
    private static List<String> arguments;
    private static int arrived;

    private static int setting(String name) {
        return arguments.stream()
                .filter(argument -> argument.startsWith(name + "="))
                .mapToInt(argument -> Integer.parseInt(argument.substring(name.length() + 1)))
                .findFirst()
                .orElse(0);
    }

    @ChannelHandler.Sharable
    private static final class Echo extends ChannelInboundHandlerAdapter {
        private final int replySize = setting("by_hand") == 0 ? setting("reply_size") : 0;
        private final boolean hangsUp = setting("hangs_up") != 0;

        @Override
        public void channelActive(ChannelHandlerContext context) {
            if (hangsUp) {
                context.close();
            }
        }

        @Override
        public void channelRead(ChannelHandlerContext context, Object message) {
            ByteBuf input = (ByteBuf) message;
            while (replySize != 0 && input.readableBytes() > replySize) {
                context.write(input.readRetainedSlice(replySize), context.voidPromise());
            }
            context.write(input, context.voidPromise());
        }

        @Override
        public void channelReadComplete(ChannelHandlerContext context) {
            context.flush();
        }

        @Override
        public void channelWritabilityChanged(ChannelHandlerContext context) {
            context.channel().config().setAutoRead(context.channel().isWritable());
        }

        @Override
        public void exceptionCaught(ChannelHandlerContext context, Throwable cause) {
            context.close();
        }
    }

    private static void serve(EventLoop loop) throws Exception {
        var listener = new ServerBootstrap()
                .group(loop)
                .channel(NioServerSocketChannel.class)
                .childOption(ChannelOption.TCP_NODELAY, true)
                .childHandler(new Echo())
                .bind("127.0.0.1", 0)
                .sync()
                .channel();
        System.out.println("port=" + ((InetSocketAddress) listener.localAddress()).getPort());
        COMMANDS.readLine();
    }

    private static double cpuNanoseconds() {
        return ProcessHandle.current().info().totalCpuDuration().orElseThrow().toNanos();
    }

    private static void post(EventLoop loop, int count) throws Exception {
        var finished = new CompletableFuture<Void>();
        arrived = 0;
        double cpuStart = cpuNanoseconds();
        long start = System.nanoTime();
        for (int i = 0; i < count; i++) {
            int token = i;
            loop.execute(() -> {
                if (token != arrived++) {
                    finished.completeExceptionally(new AssertionError("posts came out of order"));
                } else if (arrived == count) {
                    finished.complete(null);
                }
            });
        }
        finished.get();
        double elapsed = System.nanoTime() - start;
        double cpu = cpuNanoseconds() - cpuStart;
        System.out.println("cpu=" + cpu / 1e3 / count + " elapsed=" + elapsed / 1e3 / count);
    }

    public static void main(String[] words) throws Exception {
        arguments = Arrays.asList(words);
        ResourceLeakDetector.setLevel(ResourceLeakDetector.Level.DISABLED);
        EventLoop loop = new NioEventLoopGroup(1).next();
        try {
            if (arguments.contains("serve")) {
                serve(loop);
            } else if (arguments.contains("posts")) {
                while (COMMANDS.readLine() != null) {
                    post(loop, setting("count"));
                }
            } else {
                String version = Version.identify().get("netty-transport").artifactVersion();
                System.out.println(version + " (NIO, Java " + Runtime.version().feature() + ")\nserve\nposts");
            }
        } finally {
            loop.shutdownGracefully(0, 0, java.util.concurrent.TimeUnit.SECONDS);
        }
    }
}
