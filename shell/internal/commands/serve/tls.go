package serve

import (
	"cmp"
	"crypto/tls"

	"stompsh/shell/internal/lang/params"
	"stompsh/shell/internal/output/fail"
	"stompsh/shell/internal/session/interp"
)

var tlsFlags = params.Params{
	params.Flag("tls-cert", params.File, "serve TLS with this PEM certificate"),
	params.Flag("tls-key", params.File, "the PEM key of --tls-cert"),
}

// servedTLS returns nil unless the step has tlsFlags.
func servedTLS(call *interp.Call) (*tls.Config, error) {
	if !call.Has("tls-cert") && !call.Has("tls-key") {
		return nil, nil
	}
	certFile := call.Text("tls-cert")
	keyFile := cmp.Or(call.Text("tls-key"), certFile) // One PEM file may hold both.
	pair, err := tls.LoadX509KeyPair(call.Path(certFile), call.Path(keyFile))
	if err != nil {
		return nil, fail.Usage("--tls-cert and --tls-key cannot be used: %w", err)
	}
	return &tls.Config{Certificates: []tls.Certificate{pair}}, nil
}
