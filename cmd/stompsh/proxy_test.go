//go:build bench && linux

package main

import (
	"io"
	"net"
	"net/url"
	"testing"

	"stompsh/gateway/formats/amqp10"
)

// relay only copies bytes, through a buffer as any program that looks at them must. It returns its own URL.
func relay(b *testing.B, address string) string {
	l := must(net.Listen("tcp", "127.0.0.1:0"))
	b.Cleanup(func() { _ = l.Close() })
	pass := func(to, from net.Conn) {
		_, _ = io.Copy(struct{ io.Writer }{to}, struct{ io.Reader }{from})
		_ = to.Close()
	}
	go func() {
		for client, err := l.Accept(); err == nil; client, err = l.Accept() {
			broker := must(net.Dial("tcp", must(url.Parse(address)).Host))
			go pass(broker, client)
			go pass(client, broker)
		}
	}()
	return must(url.Parse(address)).Scheme + "://" + l.Addr().String()
}

func benchmarkProxy(b *testing.B, protocol string, rate func(address string, count int) float64) {
	const count = 1_000_000
	broker, _ := serve(b, protocol)
	proxied, _ := listening(b, "proxy", "0", "--quiet", "-b", broker)
	relayed := relay(b, broker)
	row{
		unit: "msg/s", rounds: 7, target: 0.8, higherIsBetter: true,
		ours: func() float64 { return rate(proxied, count) }, peer: func() float64 { return rate(relayed, count) },
	}.report(b)
}

func BenchmarkProxySTOMP(b *testing.B) { benchmarkProxy(b, "stomp", stompRate) }

func BenchmarkProxyAMQP(b *testing.B) { benchmarkProxy(b, "amqp", rawAMQPRate) }

func BenchmarkProxyAMQP10(b *testing.B) {
	benchmarkProxy(b, "amqp", func(address string, count int) float64 {
		return rawAMQP10Rate(address, uint32(count), amqp10.SendsSettled)
	})
}

func BenchmarkProxyAMQP10Unsettled(b *testing.B) {
	benchmarkProxy(b, "amqp", func(address string, count int) float64 {
		return rawAMQP10Rate(address, uint32(count), amqp10.SendsUnsettled)
	})
}
