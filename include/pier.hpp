/** @file
 * The C++20 interface of pier: owning handles, coroutines and lambdas. It is only headers.
 *
 * This header includes pier.h and every part in pier/cpp. The page "C++" in the manual introduces
 * the interface. It needs exceptions, and is available since version 1.1. */
#ifndef PIER_HPP
#define PIER_HPP

#if !defined(__cpp_impl_coroutine) || !defined(__cpp_concepts)
#error "pier.hpp needs C++20. Earlier versions of C++ can include pier.h."
#endif

#include <pier/cpp/call.hpp>
#include <pier/cpp/file.hpp>
#include <pier/cpp/fs.hpp>
#include <pier/cpp/inspect.hpp>
#include <pier/cpp/job.hpp>
#include <pier/cpp/local.hpp>
#include <pier/cpp/net.hpp>
#include <pier/cpp/poller.hpp>
#include <pier/cpp/process.hpp>
#include <pier/cpp/scope.hpp>
#include <pier/cpp/server.hpp>
#include <pier/cpp/stream.hpp>
#include <pier/cpp/tls.hpp>
#include <pier/cpp/when.hpp>

#endif
