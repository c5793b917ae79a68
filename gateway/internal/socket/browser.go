package socket

import (
	"errors"
	"net"
	"net/http"
	"net/url"
	"strings"
)

// IsLoopback reports whether a host, with or without a port, is this machine.
func IsLoopback(address string) bool {
	host := strings.ToLower((&url.URL{Host: address}).Hostname())
	return host == "localhost" || strings.HasSuffix(host, ".localhost") || net.ParseIP(host).IsLoopback()
}

// CheckRequest refuses, and answers, a request that another site's page has caused. Such a page may link to
// ours, but under guarded it may not even read. On loopback a foreign Host is refused, since that is DNS rebinding.
func CheckRequest(w http.ResponseWriter, r *http.Request, onLoopback bool, guarded string) error {
	w.Header().Set("X-Content-Type-Options", "nosniff")
	asChange := *r
	if strings.HasPrefix(r.URL.Path, guarded) {
		asChange.Method = http.MethodPost // The check lets every GET through.
	}
	err := http.NewCrossOriginProtection().Check(&asChange)
	if onLoopback && !IsLoopback(r.Host) {
		err = errors.New("this listener is on loopback, and the Host header names another host")
	}
	if err != nil {
		http.Error(w, err.Error(), http.StatusForbidden)
	}
	return err
}
