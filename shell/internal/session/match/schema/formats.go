package schema

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"strconv"
	"strings"
	"time"

	"stompsh/gateway/lazy"
)

const (
	pointerSyntax    = `(/([^~/]|~[01])*)*`
	wholeNumber      = `(0|[1-9]\d*)`
	prereleaseSyntax = `(` + wholeNumber + `|\d*[A-Za-z-][\dA-Za-z-]*)`
	atomSyntax       = "[\\w!#$%&'*+/=?^`{|}~-]+"
)

var (
	jsonPointer     = lazy.Regexp(`^` + pointerSyntax + `$`)
	relativePointer = lazy.Regexp(`^` + wholeNumber + `(#|` + pointerSyntax + `)$`)
	uuid            = lazy.Regexp(`^[[:xdigit:]]{8}(-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12}$`)
	duration        = lazy.Regexp(`^P(\d+W|(\d+Y)?(\d+M)?(\d+D)?(T(\d+H)?(\d+M)?(\d+S)?)?)$`)
	timeOfDay       = lazy.Regexp(`^([01]\d|2[0-3]):([0-5]\d):([0-5]\d|60)(?:\.\d+)?(?:[Zz]|([+-])([01]\d|2[0-3]):([0-5]\d))$`)
	hostLabel       = lazy.Regexp(`^[[:alnum:]]([[:alnum:]-]{0,61}[[:alnum:]])?$`)
	mailbox         = lazy.Regexp(`^("[^"\\]*"|` + atomSyntax + `(\.` + atomSyntax + `)*)?$`)
	pairedBraces    = lazy.Regexp(`^[^{}]*(\{[^{}/]*\}[^{}]*)*$`)
	semanticVersion = lazy.Regexp(`^` + wholeNumber + `(\.` + wholeNumber + `){2}` +
		`(-` + prereleaseSyntax + `(\.` + prereleaseSyntax + `)*)?(\+[\dA-Za-z-]+(\.[\dA-Za-z-]+)*)?$`)
)

// checkFormat says why a text is not in a format. Any text is in a format that is not known here.
func checkFormat(format, text string) (err error) {
	switch format {
	case "date":
		_, err = time.Parse(time.DateOnly, text)
	case "time":
		err = checkTime(text)
	case "date-time":
		err = checkDateTime(text)
	case "duration":
		err = checkDuration(text)
	case "period":
		err = checkPeriod(text)
	case "email":
		err = checkEmail(text)
	case "hostname":
		err = checkHostname(text)
	case "ipv4":
		err = checkAddress(text, netip.Addr.Is4)
	case "ipv6":
		err = checkAddress(text, netip.Addr.Is6)
	case "uri", "iri":
		err = checkURI(text)
	case "uri-reference", "iri-reference":
		err = checkURIReference(text)
	case "uri-template":
		err = checkURITemplate(text)
	case "regex":
		_, err = compilePattern(text)
	case "uuid":
		err = want(uuid().MatchString(text), "groups of 8, 4, 4, 4 and 12 hexadecimal digits, with hyphens between")
	case "json-pointer":
		err = want(jsonPointer().MatchString(text), "a / before each name, and 0 or 1 after each ~")
	case "relative-json-pointer":
		err = want(relativePointer().MatchString(text), "a whole number, and then # or a JSON pointer")
	case "semver":
		err = want(semanticVersion().MatchString(text), "three numbers without leading zeros, as in 1.2.3 or 1.2.3-rc.1+build")
	}
	return err
}

func want(holds bool, what string) error {
	if holds {
		return nil
	}
	return errors.New("want " + what)
}

// checkTime follows RFC 3339, section 5.6. Package time would refuse its leap seconds.
func checkTime(text string) error {
	parts := timeOfDay().FindStringSubmatch(text)
	if parts == nil {
		return want(false, "a time of day with its offset, as in 23:59:00Z or 23:59:00.5+01:00")
	}
	const minutesInDay = 24 * 60
	minutes := func(hour, minute string) int {
		h, _ := strconv.Atoi(hour) // Z has no digits, and is an offset of 0.
		m, _ := strconv.Atoi(minute)
		return h*60 + m
	}
	second, sign, offset := parts[3], parts[4], minutes(parts[5], parts[6])
	if sign == "-" {
		offset = -offset
	}
	inUTC := (minutes(parts[1], parts[2]) - offset + minutesInDay) % minutesInDay
	return want(second != "60" || inUTC == minutesInDay-1, "a leap second only at 23:59 UTC")
}

func checkDateTime(text string) error {
	at := strings.IndexAny(text, "Tt")
	if at < 0 {
		return want(false, "a date, a T and a time, as in 2030-01-31T23:59:00Z")
	}
	return cmp.Or(checkFormat("date", text[:at]), checkTime(text[at+1:]))
}

func checkDuration(text string) error {
	endsInUnit := text != "P" && !strings.HasSuffix(text, "T")
	return want(endsInUnit && duration().MatchString(text), "whole numbers with their units in order, as in P1Y2M3DT4H5M6S or P2W")
}

// checkPeriod follows RFC 3339, appendix A. One of a period's two ends may be a duration.
func checkPeriod(text string) error {
	start, end, found := strings.Cut(text, "/")
	switch {
	case !found:
		return want(false, "a start and an end, with a / between")
	case strings.HasPrefix(start, "P"):
		return cmp.Or(checkDuration(start), checkDateTime(end))
	case strings.HasPrefix(end, "P"):
		return cmp.Or(checkDateTime(start), checkDuration(end))
	}
	return cmp.Or(checkDateTime(start), checkDateTime(end))
}

func checkEmail(text string) error {
	at := strings.LastIndex(text, "@")
	switch {
	case at < 0:
		return errors.New("missing @")
	case at > 64 || len(text) > 254:
		return want(false, "at most 64 characters before the @, and 254 in all")
	case !mailbox().MatchString(text[:at]):
		return want(false, "words with single dots between them, or a quoted text, before the @")
	}
	domain := text[at+1:]
	if !strings.HasPrefix(domain, "[") || !strings.HasSuffix(domain, "]") {
		return checkHostname(domain)
	}
	address, isV6 := strings.CutPrefix(domain[1:len(domain)-1], "IPv6:")
	if isV6 {
		return checkAddress(address, netip.Addr.Is6)
	}
	return checkAddress(address, netip.Addr.Is4)
}

func checkHostname(text string) error {
	name := strings.TrimSuffix(text, ".")
	for label := range strings.SplitSeq(name, ".") {
		if !hostLabel().MatchString(label) {
			return fmt.Errorf("%s is not 1 to 63 letters, digits and inner hyphens", quote(label))
		}
	}
	return want(len(name) <= 253, "at most 253 characters")
}

func checkAddress(text string, hasVersion func(netip.Addr) bool) error {
	address, err := netip.ParseAddr(text)
	if err != nil {
		return err
	}
	return cmp.Or(want(hasVersion(address), "the other version of IP"), want(address.Zone() == "", "no zone"))
}

// parseURI also checks an IPv6 host, which package url does not always do.
func parseURI(text string) (*url.URL, error) {
	uri, err := url.Parse(text)
	if err != nil || !strings.Contains(uri.Hostname(), ":") {
		return uri, err
	}
	bracketed := strings.HasPrefix(uri.Host, "[")
	return uri, cmp.Or(want(bracketed, "brackets around an IPv6 address"), checkAddress(uri.Hostname(), netip.Addr.Is6))
}

func checkURI(text string) error {
	uri, err := parseURI(text)
	if err != nil {
		return err
	}
	return want(uri.IsAbs(), "a scheme, such as https:")
}

func checkURIReference(text string) error {
	_, err := parseURI(text)
	return cmp.Or(err, want(!strings.Contains(text, `\`), "no backslash"))
}

func checkURITemplate(text string) error {
	uri, err := parseURI(text)
	if err != nil {
		return err
	}
	return want(pairedBraces().MatchString(uri.RawPath), "a } after each {, within one part of the path")
}
