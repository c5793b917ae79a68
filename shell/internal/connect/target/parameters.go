package target

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Tuning holds the parameters of an AMQP URL that change the connection. Zero leaves a default.
type Tuning struct {
	Heartbeat, ConnectTimeout time.Duration
	ChannelMax                uint16
	FrameMax                  int
	// PasswordOnly is true if auth_mechanism leaves out external, so that a client certificate is no login.
	PasswordOnly bool
	// CertificateOnly is true if it names external alone, so that no password is tried after it.
	CertificateOnly bool
}

// applyParameters reads a URL's query as RabbitMQ's own clients do. No error or note repeats a value, which may be a secret.
func (a *Address) applyParameters(query string) error {
	parameters := parseQuery(query)
	var unknown []string
	for _, name := range slices.Sorted(maps.Keys(parameters)) {
		known := a.Secure && a.applyTLSParameter(name, parameters.Get(name))
		if !known && a.Protocol == OverAMQP {
			var err error
			known, err = a.applyAMQPParameter(name, parameters[name])
			if err != nil {
				return err
			}
		}
		if !known {
			unknown = append(unknown, name)
		}
	}
	a.IgnoredParameters = strings.Join(unknown, ", ")
	return nil
}

// parseQuery takes what url.ParseQuery refuses, but configs hold: XML's &amp;, a semicolon and a bare %.
// A parameter with an empty value, as an unset variable leaves it, is not given.
func parseQuery(query string) url.Values {
	parameters := url.Values{}
	for pair := range strings.SplitSeq(strings.ReplaceAll(query, "&amp;", "&"), "&") {
		name, value, _ := strings.Cut(pair, "=")
		if pair == "" || pair == name+"=" {
			continue
		}
		if unescaped, err := url.QueryUnescape(value); err == nil {
			value = unescaped
		}
		parameters.Add(name, value)
	}
	return parameters
}

func (a *Address) applyTLSParameter(name, value string) (known bool) {
	switch name {
	case "cacertfile":
		a.TLS.CA = value
	case "certfile":
		a.TLS.Cert = value
	case "keyfile":
		a.TLS.Key = value
	case "server_name_indication":
		a.TLS.ServerName = value
	case "verify":
		a.TLS.Insecure = value == "verify_none"
	default:
		return false
	}
	return true
}

func (a *Address) applyAMQPParameter(name string, values []string) (known bool, _ error) {
	if name == "auth_mechanism" {
		return true, a.applyMechanisms(values)
	}
	n, err := strconv.ParseUint(values[0], 10, 31)
	switch name {
	case "heartbeat":
		a.Tuning.Heartbeat = time.Duration(n) * time.Second
	case "connection_timeout":
		a.Tuning.ConnectTimeout = time.Duration(n) * time.Millisecond
	case "channel_max":
		a.Tuning.ChannelMax = uint16(min(n, math.MaxUint16))
	case "frame_max":
		a.Tuning.FrameMax = int(n)
	default:
		return false, nil
	}
	if err != nil {
		return true, fmt.Errorf("the URL's %s must be a whole number", name)
	}
	return true, nil
}

func (a *Address) applyMechanisms(mechanisms []string) error {
	for _, mechanism := range mechanisms {
		switch strings.ToLower(mechanism) {
		case "external":
			a.ByCertificate = true
		case "plain", "amqplain":
			// Both send the user and the password, and every broker that has the second has the first.
		default:
			return errors.New("the URL's auth_mechanism must be plain, amqplain or external")
		}
	}
	a.Tuning.PasswordOnly = !a.ByCertificate
	a.Tuning.CertificateOnly = a.ByCertificate && len(mechanisms) == 1
	return nil
}
