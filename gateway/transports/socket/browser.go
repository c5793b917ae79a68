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

// CheckRequest answers with 403, and returns an error, if another site's page has caused the request.
// Such a page may still GET a path that does not start with guarded, so that links work.
// On loopback it also refuses a Host header that names another host, since that is DNS rebinding.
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
