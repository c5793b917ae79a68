package target

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/url"
	"slices"
	"strings"

	"stompsh/gateway/broker"
	"stompsh/gateway/wiretap"
)

// Protocol is the path that a frame takes to a broker.
type Protocol string

// The protocols.
const (
	Embedded  Protocol = "embedded"
	OverAMQP  Protocol = "amqp"
	OverSTOMP Protocol = "stomp"
)

// AMQPVersion is the value of --protocol. If it is empty, steps use 0-9-1, and those that move messages use both.
type AMQPVersion string

// The versions of AMQP.
const (
	AMQP091 AMQPVersion = "amqp091"
	AMQP10  AMQPVersion = "amqp10"
)

// These name the engine with other rules than RabbitMQ 4.2's.
const (
	lavinMQ    = "embedded:lavinmq"
	rabbitMQ43 = "embedded:4.3"
)

// Engines lists the names of the embedded engines.
var Engines = []string{string(Embedded), rabbitMQ43, lavinMQ}

// Address is a broker, with all that it takes to reach it.
type Address struct {
	Protocol Protocol
	// Version is empty unless the user has chosen one for a live AMQP broker.
	Version AMQPVersion
	// Label is what the prompt shows. It holds no password.
	Label string
	// Host is host:port, and Path that of a WebSocket.
	Host, Path string
	Secure     bool
	TLS        TLS
	Login      broker.Login
	// OwnPassword is true if the URL gave the password, and OwnUser if it gave the user.
	OwnUser, OwnPassword bool
	// PasswordFlaw says what looks like a mistake in the password, or is empty. It does not repeat the password.
	PasswordFlaw string
	// ByCertificate logs in with the client certificate, and with Login only if that is refused and the URL names a user.
	ByCertificate bool
	Tuning        Tuning
	// IgnoredParameters lists the names in the URL's query that mean nothing here.
	IgnoredParameters string
	// API is the management API's URL, or "none". If it is empty, the API is looked for.
	API string
	// APIAlone is true if the address names a management API, and no broker that this must be checked against.
	APIAlone bool
	ReadOnly bool
	// ReadOnlyAs names the read-only broker that this one is taken for. It is empty if the user has made this one read-only.
	ReadOnlyAs string
	// Writable is true if the user has said that it is not read-only, whatever broker it leads to.
	Writable bool

	// The rest is only for a broker that is reached over STOMP.

	// TrySockJS is true of an http:// URL, which may lead to a plain WebSocket or to SockJS.
	TrySockJS bool
	// HTTPHeaders go on a WebSocket's upgrade, and ConnectHeaders on CONNECT.
	HTTPHeaders, ConnectHeaders HeaderLines
	// Dialect, unless it is empty, names the one that takes the place of what the server is recognised as.
	Dialect string
	// NoReceipts says in advance that the server sends none.
	NoReceipts bool
}

var schemes = map[string]struct {
	protocol          Protocol
	port              string
	secure, webSocket bool
}{
	"amqp":      {protocol: OverAMQP, port: "5672"},
	"amqps":     {protocol: OverAMQP, port: "5671", secure: true},
	"stomp":     {protocol: OverSTOMP, port: "61613"},
	"stomp+ssl": {protocol: OverSTOMP, port: "61614", secure: true},
	"ws":        {protocol: OverSTOMP, port: "80", webSocket: true},
	"http":      {protocol: OverSTOMP, port: "80", webSocket: true},
	"https":     {protocol: OverSTOMP, port: "443", secure: true, webSocket: true},
	"wss":       {protocol: OverSTOMP, port: "443", secure: true, webSocket: true},
}

var secureSchemes = map[string]string{"amqp": "amqps", "stomp": "stomp+ssl", "ws": "wss", "http": "https"}

// IsLavinMQEngine reports whether it is the engine with LavinMQ's rules.
func (a Address) IsLavinMQEngine() bool { return a.Protocol == Embedded && a.Label == lavinMQ }

// Description names the broker in a report. It holds no password.
func (a Address) Description() string {
	if a.Label == string(Embedded) {
		return "the embedded engine"
	}
	if a.Protocol == Embedded {
		return "the embedded engine, as " + a.Label
	}
	where := a.Host
	if !strings.HasPrefix(a.Host, a.Label) {
		where = a.Label + " (" + a.Host + ")"
	}
	protocol := strings.ToUpper(string(a.Protocol))
	if a.Version == AMQP10 {
		protocol += " 1.0"
	}
	return fmt.Sprintf("%s over %s, vhost %s", where, protocol, cmp.Or(a.Login.Vhost, "/"))
}

// WireProtocol returns what the clients of a live broker speak.
func (a Address) WireProtocol() wiretap.Protocol {
	switch {
	case a.Protocol == OverAMQP:
		return wiretap.AMQP
	case a.Path != "":
		return wiretap.WebSocket
	}
	return wiretap.STOMP
}

// URLAt returns the broker's URL with another host:port in it, and without its login or query.
func (a Address) URLAt(host string, secure bool) string {
	u := url.URL{Scheme: string(a.WireProtocol()), Host: host}
	if a.TrySockJS {
		u.Scheme = "http"
	}
	if secure {
		u.Scheme = secureSchemes[u.Scheme]
	}
	if a.Path != "" {
		path, _, _ := strings.Cut(a.Path, "?")
		return u.String() + path
	}
	if vhost := a.Login.Vhost; vhost != "" && vhost != "/" {
		return u.String() + "/" + url.PathEscape(vhost)
	}
	return u.String()
}

// IsName reports whether a broker is given by its name in the config file.
func IsName(text string) bool {
	return text != string(Embedded) && !strings.ContainsAny(text, ":@/") && !hostSetting().MatchString(text)
}

// ParseAddress reads a broker's URL. Its errors quote none of it, since it may hold a password.
func ParseAddress(text string) (Address, error) {
	if slices.Contains(Engines, text) {
		return Address{Protocol: Embedded, Label: text}, nil
	}
	text = strings.TrimSpace(text)
	if err := checkPasted(text); err != nil {
		return Address{}, err
	}
	unknown := errors.New("a broker is embedded, embedded:4.3, embedded:lavinmq, a name from the config file, " +
		"or a URL that starts with amqp://, amqps://, stomp://, stomp+ssl://, ws:// or wss://; or http:// or https:// for SockJS")
	if !strings.Contains(text, "://") {
		return Address{}, unknown
	}
	text, otherNodes := cutNodes(text)
	u, err := parseURL(text)
	if err != nil {
		return Address{}, err
	}
	scheme, known := schemes[cmp.Or(otherSchemes[u.Scheme], u.Scheme)]
	if !known {
		return Address{}, unknown
	}
	a := Address{
		Protocol: scheme.protocol, Secure: scheme.secure, Label: cmp.Or(u.Host, "localhost"),
		Host:  net.JoinHostPort(cmp.Or(u.Hostname(), "localhost"), cmp.Or(u.Port(), scheme.port)),
		Login: loginOf(u, broker.Login{User: "guest", Password: "guest"}), OwnUser: u.User != nil,
	}
	for _, node := range otherNodes {
		if node == "" {
			continue // A stray comma must not add this machine to the cluster.
		}
		other, err := url.Parse("//" + node)
		if err != nil || a.Protocol != OverAMQP {
			return Address{}, errors.New("only an AMQP URL takes several nodes, as in amqp://one:5672,two:5672")
		}
		a.Label += "," + node
		a.Host += "," + net.JoinHostPort(cmp.Or(other.Hostname(), "localhost"), cmp.Or(other.Port(), scheme.port))
	}
	_, a.OwnPassword = u.User.Password()
	if scheme.webSocket {
		a.Path = u.RequestURI()
		a.TrySockJS = strings.HasPrefix(u.Scheme, "http")
		return a, nil
	}
	a.Login.Vhost = strings.TrimPrefix(u.Path, "/")
	err = a.applyParameters(u.RawQuery)
	return a, err
}

// cutNodes takes all but the first host out of a URL that names a cluster's nodes.
func cutNodes(text string) (_ string, others []string) {
	start := max(strings.LastIndex(text, "@")+1, strings.Index(text, "://")+len("://"))
	hosts, _, _ := strings.Cut(text[start:], "/")
	hosts, _, _ = strings.Cut(hosts, "?")
	nodes := strings.Split(hosts, ",")
	return text[:start] + nodes[0] + text[start+len(hosts):], nodes[1:]
}

func parseURL(text string) (*url.URL, error) {
	_, rest, _ := strings.Cut(text, "://")
	// Go would read what follows such a character as a path or fragment, and the rest as the host.
	if at := strings.LastIndex(rest, "@"); at >= 0 {
		if i := strings.IndexAny(rest[:at], "#/? "); i >= 0 {
			return nil, fmt.Errorf("the URL has a reserved character before its @: "+
				"write %q as %%%02X in a user name or password, and @ as %%40 elsewhere", rest[i], rest[i])
		}
	}
	u, err := url.Parse(text)
	if err != nil {
		return nil, errors.New("the URL cannot be read: check its port, " +
			"and in a password write % as %25, and other punctuation as %XX")
	}
	// Such a host would be printed, and looked up, with the password in it.
	if host := u.Hostname(); strings.Contains(host, ":") && !strings.HasPrefix(u.Host, "[") && net.ParseIP(host) == nil {
		return nil, errors.New("the URL has too many colons in its host; is the @ after a password missing?")
	}
	return u, nil
}

func loginOf(u *url.URL, fallback broker.Login) broker.Login {
	if u.User == nil {
		return fallback
	}
	password, _ := u.User.Password()
	return broker.Login{User: u.User.Username(), Password: password}
}

// noAPI is the value of --api that keeps the shell from looking for one.
const noAPI = "none"

// NamesAPI reports whether the user has given a management API's URL.
func (a Address) NamesAPI() bool { return a.API != "" && a.API != noAPI }

// apiEndpoint returns the API's URL without a login, and the login: its own, or else the broker's.
func (a Address) apiEndpoint() (string, broker.Login, error) {
	u, err := parseURL(a.API)
	if err == nil && u.Scheme != "http" && u.Scheme != "https" {
		err = errors.New("its scheme is not http or https")
	}
	if err != nil {
		return "", broker.Login{}, fmt.Errorf("--api takes a URL such as http://localhost:15672, or none: %w", err)
	}
	login := loginOf(u, a.Login)
	if a.ByCertificate && login.User == "" {
		return "", login, errors.New("the management API takes no certificate as a login, so it needs a login of its own, " +
			"as in STOMPSH_API=https://USER:PASSWORD@HOST:15671")
	}
	login.Vhost = a.Login.Vhost
	u.User, u.Fragment, u.RawQuery = nil, "", ""
	return u.String(), login, nil
}
