package shell

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"testing"
	"time"
)

// selfSigned returns a PEM file's text, with a certificate for alice at 127.0.0.1 and its key.
func selfSigned(t *testing.T) string {
	public, private, err := ed25519.GenerateKey(rand.Reader)
	if err != nil {
		t.Fatal(err)
	}
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: "alice"}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, NotAfter: time.Now().Add(time.Hour),
	}
	certificate := orFatal(x509.CreateCertificate(rand.Reader, template, template, public, private))(t)
	key := orFatal(x509.MarshalPKCS8PrivateKey(private))(t)
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate})) +
		string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}))
}

func TestARefusedCertificateNeverFallsBackToGuest(t *testing.T) {
	inFolder(t, "alice.pem", selfSigned(t))
	s := startServer(t, serveAll+" --tls-cert alice.pem --tls-key alice.pem")
	send := func(url string, flags ...string) result {
		return stompsh("send /queue/q x", append([]string{"-b", url, "--ca", "alice.pem", "--cert", "alice.pem"}, flags...)...)
	}
	for _, url := range []string{s.amqp, s.stomp, s.ws} {
		send(url).want(t, 3, "refused for the client certificate")
		send(withLogin(url, "guest:guest")).want(t, 0)
		send(url, "--api", "https://127.0.0.1:1").want(t, 2, "needs a login of its own")
	}
	const either = "?auth_mechanism=external&auth_mechanism=plain"
	send(s.amqp+either).want(t, 3, "refused for the client certificate")
	send(withLogin(s.amqp, "guest:guest")+either).want(t, 0)
}
