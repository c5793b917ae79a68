// Package names uses each Go name that the manuals of the releases show outside their examples. It only has to compile.
package names

import (
	"crypto/tls"
	"time"

	"stompsh/gateway"
)

var (
	_ = gateway.EngineOptions{DataDir: "state", MaxMemory: int(1), MaxBody: int(1), LavinMQ: true, Vhosts: []string{"shop"}, StopClock: true}
	_ = gateway.ServeOptions{
		AMQP: ":0", STOMP: ":0", WebSocket: ":0", User: "app", Password: "sesame", TLS: &tls.Config{}, Origins: []string{"*"},
		MaxFrame: int(1), MaxConnections: int(1), LoginTimeout: time.Second, Log: func(string, error) {},
	}

	_ func(*gateway.Engine, time.Duration) time.Duration = (*gateway.Engine).Advance
	_ func(*gateway.Engine) error                        = (*gateway.Engine).Close
	_ func(*gateway.Server) string                       = (*gateway.Server).AMQPURL
	_ func(*gateway.Server) string                       = (*gateway.Server).STOMPURL
	_ func(*gateway.Server) string                       = (*gateway.Server).WebSocketURL
	_ func(*gateway.Server) error                        = (*gateway.Server).Close
)
