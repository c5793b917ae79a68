package connect_test

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"testing"
	"time"

	"stompsh/shell/internal/shelltest"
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
	certificate := shelltest.OrFatal(x509.CreateCertificate(rand.Reader, template, template, public, private))(t)
	key := shelltest.OrFatal(x509.MarshalPKCS8PrivateKey(private))(t)
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate})) +
		string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}))
}

func TestARefusedCertificateNeverFallsBackToGuest(t *testing.T) {
	shelltest.InFolder(t, "alice.pem", selfSigned(t))
	s := shelltest.StartServer(t, shelltest.ServeAll+" --tls-cert alice.pem --tls-key alice.pem")
	send := func(url string, flags ...string) shelltest.Result {
		return shelltest.Run("send /queue/q x", append([]string{"-b", url, "--ca", "alice.pem", "--cert", "alice.pem"}, flags...)...)
	}
	for _, url := range []string{s.AMQP, s.STOMP, s.WS} {
		send(url).Want(t, 3, "refused for the client certificate")
		send(shelltest.WithLogin(url, "guest:guest")).Want(t, 0)
		send(url, "--api", "https://127.0.0.1:1").Want(t, 2, "needs a login of its own")
	}
	const either = "?auth_mechanism=external&auth_mechanism=plain"
	send(s.AMQP+either).Want(t, 3, "refused for the client certificate")
	send(shelltest.WithLogin(s.AMQP, "guest:guest")+either).Want(t, 0)
}

func TestALoginOverTLSAndAMQP10(t *testing.T) {
	shelltest.InFolder(t, "alice.pem", selfSigned(t))
	s := shelltest.StartServer(t, shelltest.ServeAll+" --tls-cert alice.pem --tls-key alice.pem")
	run := func(login string, flags ...string) shelltest.Result {
		return shelltest.Run("subscribe /topic/t\nsend /topic/t x\nexpect message --body x",
			append([]string{"-b", shelltest.WithLogin(s.AMQP, login), "--protocol", "amqp10"}, flags...)...)
	}
	run("guest:guest", "--ca", "alice.pem").Want(t, 0, "routed")
	run("guest:unguessed", "--ca", "alice.pem").Want(t, 3, "wrong user name or password").Lacks(t, "unguessed")
	run("guest:guest").Want(t, 3, "--ca FILE")
}
