package target

import (
	"net/url"
	"strings"
)

// URLs are the ways by which another program reaches a broker. They hold the login, since clients take nothing else.
// One that is not known is empty.
type URLs struct {
	AMQP, STOMP, WebSocket, API string
	// ShellBroker and ShellAPI are what another stompsh takes as -b and --api.
	ShellBroker, ShellAPI string
}

// Environment returns the URLs that are known, as name=value.
func (u URLs) Environment() (variables []string) {
	for _, v := range [][2]string{
		{"AMQP_URL", u.AMQP}, {"STOMP_URL", u.STOMP}, {"WS_URL", u.WebSocket}, {"API_URL", u.API},
		{"STOMPSH_BROKER", u.ShellBroker}, {"STOMPSH_API", u.ShellAPI},
	} {
		if v[1] != "" {
			variables = append(variables, v[0]+"="+v[1])
		}
	}
	return variables
}

// WithLogin adds a login and a vhost to a URL that has neither. An empty URL stays empty.
func WithLogin(address string, login *url.Userinfo, vhost string) string {
	scheme, rest, isURL := strings.Cut(address, "://")
	if !isURL {
		return ""
	}
	if login.Username() != "" {
		rest = login.String() + "@" + rest
	}
	if vhost != "" && vhost != "/" {
		rest += "/" + strings.ReplaceAll(url.PathEscape(vhost), "@", "%40")
	}
	return scheme + "://" + rest
}

// URLs returns the way that the shell takes to a live broker's vhost, and the management API if the user has named one.
func (a Address) URLs(vhost string) (urls URLs) {
	login := url.UserPassword(a.Login.User, a.Login.Password)
	bare := a
	bare.Login.Vhost = ""
	at := func(host string) string { return bare.URLAt(host, a.Secure) }
	switch {
	case a.Protocol == OverAMQP:
		// Few clients take a list of nodes.
		firstNode, _, _ := strings.Cut(a.Host, ",")
		urls.AMQP = WithLogin(at(firstNode), login, vhost)
		urls.ShellBroker = WithLogin(at(a.Host), login, vhost)
	case a.Path == "":
		urls.STOMP = WithLogin(at(a.Host), login, vhost)
		urls.ShellBroker = urls.STOMP
	default:
		urls.WebSocket = WithLogin(at(a.Host), login, "")
		if _, query, has := strings.Cut(a.Path, "?"); has {
			urls.WebSocket += "?" + query
		}
		urls.ShellBroker = urls.WebSocket
	}
	urls.ShellAPI = a.API
	if a.NamesAPI() {
		if base, login, err := a.apiEndpoint(); err == nil {
			urls.API = WithLogin(base, url.UserPassword(login.User, login.Password), "")
		}
	}
	return urls
}
