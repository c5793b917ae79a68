package service

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"stompsh/gateway/lazy"
	"stompsh/shell/internal/connect/target"
	"stompsh/shell/internal/lang/params"
	"stompsh/shell/internal/lang/syntax"
	"stompsh/shell/internal/output/event"
	"stompsh/shell/internal/output/fail"
	"stompsh/shell/internal/session/interp"
	"stompsh/shell/internal/text/wording"
)

const maxAnswerHeaders = 1 << 20

func httpCommand() *interp.Entry {
	return &interp.Entry{
		Spec: params.Spec{
			Name: "http", Summary: "Make an HTTP request, and keep its answer",
			Detail: "The answer is in ${response.status}, ${response.body}, ${response.header.NAME} and ${response.json.PATH}. " +
				"A status of 400 or more fails, unless --status names it. BODY is as for send, and JSON gets its content type. " +
				"A variable's value in the URL is escaped. Redirects are not followed.",
			Params: params.Params{
				params.Required("METHOD", params.Text).Suggesting("GET", "POST", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS"),
				params.Required("URL", params.URL),
				params.Remaining("BODY", params.Text),
			},
			Flags: slices.Concat(params.Params{params.HeaderFlag("add a header")}, interp.BodyFileFlags, params.Params{
				statusFlag("the status that the answer must have"),
				params.Flag("within", params.Duration, "how long the whole answer may take; 30s unless given"),
				params.Flag("ca", params.File, "trust the certificates of this file, in place of the system's"),
				params.Toggle("insecure", "do not verify the service's certificate"),
			}),
			Examples: []string{"http PUT ${broker.api}/api/queues/%2F/jobs {\"durable\": true} --status 201", "expect queue jobs ready=0"},
		},
		Writes: "make an HTTP request", Traits: interp.Reaches | interp.Timed, Check: checkHTTP, Load: interp.LoadBody, Control: runHTTP,
	}
}

var (
	methodName = lazy.Regexp(`^[A-Za-z-]+$`)
	// headerName is the token of RFC 9110, 5.6.2.
	headerName = lazy.Regexp("^[A-Za-z0-9!#$%&'*+.^_`|~-]+$")
)

func checkHTTP(c *params.Call) error {
	if method, literal := c.Literal("METHOD"); literal {
		if err := checkMethod(method); err != nil {
			return err
		}
	}
	for _, word := range c.Words("header") {
		if name, literal := word.Literal(); literal {
			if err := checkHeader(name, ""); err != nil {
				return err
			}
		}
	}
	for _, word := range c.Words("status") {
		if status, err := strconv.Atoi(word.String()); err == nil && (status < 100 || status > 999) {
			return fmt.Errorf("--status takes an HTTP status such as 201, not %d", status)
		}
	}
	return errors.Join(interp.CheckBody(c), c.AtMostOne("ca", "insecure"))
}

func checkMethod(method string) error {
	if !methodName().MatchString(method) {
		return errors.New("the method comes first, and is a word such as GET or POST")
	}
	return nil
}

func checkHeader(name, value string) error {
	if !headerName().MatchString(name) {
		return fmt.Errorf("%q cannot be the name of an HTTP header", name)
	}
	if strings.ContainsFunc(value, func(r rune) bool { return r < ' ' && r != '\t' || r == 0x7f }) {
		return fmt.Errorf("the header %s holds a line break or another control character, which HTTP cannot carry", name)
	}
	return nil
}

func runHTTP(ctx context.Context, call *interp.Call, s *interp.Session) error {
	s.KeepResponse(nil)
	request, err := requestOf(ctx, call)
	if err != nil {
		return fail.AsUsage(err)
	}
	client, err := clientOf(call)
	if err != nil {
		return fail.AsUsage(err)
	}
	var answer *interp.Response
	var failure error
	late, err := meanwhile(ctx, call, func(ctx context.Context) { answer, failure = exchange(client, request.WithContext(ctx)) })
	if err != nil {
		return err
	}
	asked := request.Method + " " + call.Secrets().Text(call.Text("URL"))
	if failure != nil {
		return noAnswer(call, asked, failure, late)
	}
	s.KeepResponse(answer)
	want := wording.If(answer.Status >= http.StatusBadRequest, "a status below 400")
	if call.Has("status") {
		want = unmetStatus(call, answer.Status)
	}
	if want == "" {
		call.Emit(event.Response{Status: answer.Status, Body: string(answer.Body)})
		return nil
	}
	return &fail.Unmet{
		Want:   want + " from " + asked,
		Got:    strings.TrimSpace(fmt.Sprint(answer.Status, " ", http.StatusText(answer.Status))),
		Causes: interp.Excerpt("the answer", wording.FirstLines(call.Secrets().Text(string(answer.Body)))),
	}
}

func requestOf(ctx context.Context, call *interp.Call) (*http.Request, error) {
	if err := checkMethod(call.Text("METHOD")); err != nil {
		return nil, err
	}
	call.Secrets().LearnFromURLs(call.Text("URL"))
	body, err := call.Body(ctx)
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, strings.ToUpper(call.Text("METHOD")), call.Text("URL"), bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	for _, h := range call.Values("header") {
		if err := checkHeader(h.Name, h.Text); err != nil {
			return nil, err
		}
		request.Header.Add(h.Name, h.Text)
	}
	if host := request.Header.Get("Host"); host != "" {
		request.Host = host
	}
	if request.Header.Values("User-Agent") == nil {
		request.Header.Set("User-Agent", "stompsh")
	}
	if request.Header.Values("Content-Type") == nil && isJSON(body) {
		request.Header.Set("Content-Type", "application/json")
	}
	return request, nil
}

// isJSON is true of an object or an array. A number alone is more likely meant as text.
func isJSON(body []byte) bool {
	return json.Valid(body) && bytes.IndexAny(bytes.TrimSpace(body), "{[") == 0
}

// clientOf returns a client for one request. It takes no TLS setting from the broker's flags, which say nothing of the service.
func clientOf(call *interp.Call) (*http.Client, error) {
	trust := target.TLS{Insecure: call.Has("insecure")}
	if call.Has("ca") {
		trust.CA = call.Path(call.Text("ca"))
	}
	config, err := trust.Config()
	return &http.Client{
		Transport: &http.Transport{
			Proxy:                  http.ProxyFromEnvironment,
			TLSClientConfig:        config,
			ForceAttemptHTTP2:      true,
			DisableKeepAlives:      true,
			MaxResponseHeaderBytes: maxAnswerHeaders,
		},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}, err
}

func exchange(client *http.Client, request *http.Request) (*interp.Response, error) {
	defer client.CloseIdleConnections()
	response, err := client.Do(request)
	if err != nil {
		return nil, err
	}
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(io.LimitReader(response.Body, syntax.MaxValue+1))
	if err != nil {
		return nil, fmt.Errorf("status %d, and then the body broke off: %w", response.StatusCode, err)
	}
	if len(body) > syntax.MaxValue {
		return nil, fmt.Errorf("status %d, with a body longer than the limit of %d MiB", response.StatusCode, syntax.MaxValue>>20)
	}
	return &interp.Response{Status: response.StatusCode, Header: response.Header, Body: body}, nil
}

// noAnswer is an unmet expectation, since it is the service that has failed, and neither the script nor the broker.
func noAnswer(call *interp.Call, asked string, failure error, late bool) error {
	if withURL, ok := errors.AsType[*url.Error](failure); ok {
		failure = withURL.Err
	}
	unmet := &fail.Unmet{Want: "an answer from " + asked, Got: failure.Error()}
	switch {
	case late:
		unmet.Got = fmt.Sprint("no whole answer within ", limitOf(call))
	case errors.Is(failure, syscall.ECONNREFUSED):
		unmet.Causes = []string{"nothing listens there; start --ready-port waits until a service does"}
	case fail.Is[*tls.CertificateVerificationError](failure):
		unmet.Causes = []string{"give this step --ca FILE or --insecure; those of the command line are for the broker"}
	}
	return unmet
}
