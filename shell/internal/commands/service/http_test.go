package service_test

import (
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"stompsh/shell/internal/shelltest"
)

func TestMain(m *testing.M) { shelltest.Main(m) }

// mirror answers with what it was asked, and with the status in the parameter of that name.
func mirror(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	w.Header().Set("Location", "/elsewhere")
	if status, err := strconv.Atoi(r.URL.Query().Get("status")); err == nil {
		w.WriteHeader(status)
	}
	_ = json.NewEncoder(w).Encode(map[string]any{
		"method": r.Method, "uri": r.RequestURI, "host": r.Host, "body": string(body), "header": r.Header,
	})
}

func serve(t *testing.T, handler http.HandlerFunc) (base string) {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

// counting returns a server's URL, and the number of requests that it has had.
func counting(t *testing.T) (string, *atomic.Int32) {
	var requests atomic.Int32
	return serve(t, func(http.ResponseWriter, *http.Request) { requests.Add(1) }), &requests
}

func at(base, script string, args ...string) shelltest.Result {
	return shelltest.Run(script, append([]string{"--var", "base=" + base}, args...)...)
}

func TestARequestAndItsAnswer(t *testing.T) {
	shelltest.InFolder(t)
	shelltest.Write(t, "order.json", `[${one:-1}]`)
	at(serve(t, mirror), `set sku 'a"b'
		http post ${base}/orders?status=201 {"sku": "${sku}"} -H 'X-Id: 7' -H Host:shop.example --status 200 --status 201
		echo =${response.status} ${response.json.method} ${response.json.body} ${response.header.location}
		echo =${response.json.header.Content-Type.0} ${response.json.header.X-Id.0} ${response.json.host}
		http PUT ${base}/ --file order.json --expand -H content-type:text/x-own
		echo =${response.json.body} ${response.json.header.Content-Type}
		http POST ${base} two words
		echo =${response.json.body}.
		http GET ${base}?status=302
		echo =${response.status}`).
		Want(t, 0, "HTTP 201 Created", `=201 POST {"sku": "a\"b"} /elsewhere`, "=application/json 7 shop.example",
			`=[1] ["text/x-own"]`, "=two words.", "=302")
}

func TestAStatusThatWasNotExpectedFails(t *testing.T) {
	base := serve(t, mirror)
	at(base, "http GET ${base}/x?status=400").Want(t, 1, "stdin:1", "a status below 400 from GET "+base+"/x", "400 Bad Request", `"uri":"/x?status=400"`)
	at(base, "http GET ${base} --status 201").Want(t, 1, "status 201", "200 OK")
	at(base, "http GET ${base}?status=404 --status 404").Want(t, 0)
}

func TestAValueStaysText(t *testing.T) {
	base := serve(t, mirror)
	const value = `a/b?c=d&e#f %2F+é`
	for written, want := range map[string]string{
		"${unset:-BASE}/${unset:-a/b}": "/a%2Fb",
		"${base}/x/${v}/y":             "/x/a%2Fb%3Fc=d&e%23f%20%252F+%C3%A9/y",
		`"${base}/é x/${v}"`:           "/%C3%A9%20x/a%2Fb%3Fc=d&e%23f%20%252F+%C3%A9",
		"${base}/x?q=${v}&last=1":      "/x?q=a%2Fb%3Fc%3Dd%26e%23f%20%252F%2B%C3%A9&last=1",
	} {
		at(base+"/", "http GET "+strings.Replace(written, "BASE", base, 1)+"\necho =${response.json.uri}=", "--var", "v="+value).Want(t, 0, "="+want+"=")
	}
	login := "http GET http://ann:${v}@${host}/\necho ${response.json.host}"
	host := strings.TrimPrefix(base, "http://")
	at(base, login, "--var", "v="+value, "--var", "host="+host).Want(t, 0, "\n"+host)

	base, requests := counting(t)
	for script, want := range map[string]string{
		"set v ..\nhttp GET ${base}/a/${v}/b":               "another path",
		"set v .\nhttp GET ${base}/a/.${v}":                 "another path",
		"set v .1:1\nhttp GET http://127.0.0${v}":           "another host",
		"set v /admin\nhttp GET ${base}${v}":                "stands in a URL's host",
		"set v ${base}/admin?\nhttp GET ${v}/x":             "no ? or #",
		"set v $'1\\r\\nX: 2'\nhttp GET ${base} -H a:${v}":  "line break",
		"set v 'X: 2'\nhttp GET ${base} -H ${v}:1":          "cannot be the name",
		"set v 'GET /admin HTTP/1.1'\nhttp ${v} ${base}/ok": "the method comes first",
	} {
		at(base, script).Want(t, 2, want)
	}
	if n := requests.Load(); n != 0 {
		t.Errorf("%d requests were made", n)
	}
}

func TestMistakesAreFoundBeforeTheFirstStep(t *testing.T) {
	for step, want := range map[string]string{
		"http GET localhost/x":                    "starts with http://",
		"http GET http://":                        "cannot be read",
		"http GET ${base} --status 20":            "such as 201",
		"http GET ${base} -H 'a b:c'":             "cannot be the name",
		"http POST ${base} x --file y":            "cannot go together",
		"exec no-such-program-here":               "on the PATH",
		"defer exec no-such-program-here":         "on the PATH",
		"start ./missing":                         `no program "./missing"`,
		"exec ./":                                 "not an executable",
		"exec A=1 stompsh":                        "--env A=VALUE",
		"exec 'stompsh version'":                  "no shell splits",
		"start --ready ( stompsh":                 "--ready",
		"start --ready-port 70000 stompsh":        "from 1 to 65535",
		"start --within 1s stompsh":               "there is neither",
		"exec --no-such-flag stompsh --some-flag": "no flag --no-such-flag",
	} {
		shelltest.Run("echo first\n"+step).Want(t, 2, "stdin:2", want).Lacks(t, "first\n")
	}
}

func TestAnAnswerThatIsLateLongOrMissing(t *testing.T) {
	stalls := serve(t, func(w http.ResponseWriter, r *http.Request) {
		_ = http.NewResponseController(w).Flush()
		<-r.Context().Done()
	})
	at(stalls, "http GET ${base} --within 50ms").Want(t, 1, "no whole answer within 50ms")
	endless := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		for err := error(nil); err == nil; {
			_, err = w.Write(make([]byte, 1<<20))
		}
	})
	at(endless, "http GET ${base}").Want(t, 1, "limit of 16 MiB")
	shelltest.Run("http GET http://127.0.0.1:${port}/").Want(t, 1, "nothing listens there")
	shelltest.Run("echo ${response.status}").Want(t, 2, "put an http step before it")
}

func TestOnlyTheStepsOwnFlagsLoosenTLS(t *testing.T) {
	server := httptest.NewUnstartedServer(http.HandlerFunc(mirror))
	server.StartTLS()
	defer server.Close()
	shelltest.InFolder(t)
	shelltest.Write(t, "ca.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})))
	at(server.URL, "http GET ${base}", "--insecure").Want(t, 1, "certificate", "give this step --ca")
	at(server.URL, "http GET ${base} --ca ca.pem\nhttp GET ${base} --insecure").Want(t, 0)
}

func TestNoSecretOfARequestOrAnAnswerIsShown(t *testing.T) {
	const hidden = "Zq81-hush-77Kp"
	base := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/login" {
			_, _ = io.WriteString(w, `{"access_token": "`+hidden+`"}`)
			return
		}
		mirror(w, r)
	})
	host := strings.TrimPrefix(base, "http://")
	for _, format := range []string{"text", "json"} {
		for _, script := range []string{
			"http GET ${base}?status=500 -H 'Authorization: Bearer " + hidden + "'",
			"http GET ${base}/login\nhttp POST ${base}?status=500 ${response.json.access_token}",
			"http GET http://ann:" + hidden + "@" + host + "/?status=500",
			"http GET ${base}/?status=500&token=" + hidden,
			"exec --status 9 --env API_TOKEN=" + hidden + " env",
		} {
			at(base, script, "run", "-", "-o", format).Want(t, 1).Lacks(t, hidden)
		}
	}
}

func TestAUsersVariablesWin(t *testing.T) {
	shelltest.Run(`set port 80
		set response {"status": "mine"}
		set broker {"amqp": "too"}
		echo ${port} ${response.status} ${broker.amqp}`).Want(t, 0, "80 mine too")
}

func TestTextThatLooksLikeThePortStaysText(t *testing.T) {
	const steps = "subscribe q\nexpect none --body '$port'"
	shelltest.Run(steps).Want(t, 0)
	shelltest.Run(steps, "--var", "port=80").Want(t, 2, "is plain text here")
	shelltest.Run("subscribe q\nsend q ${port}\nexpect message --where '.body == \"${port}\"'").Want(t, 0)
}

func TestEachNameHasItsOwnPort(t *testing.T) {
	ports := strings.Fields(shelltest.Run("echo ${port} ${port.a} ${port.b} ${port} ${port.a}").Want(t, 0).Text)
	if ports[0] != ports[3] || ports[1] != ports[4] || ports[0] == ports[1] || ports[1] == ports[2] {
		t.Errorf("the ports are %v", ports)
	}
}

func TestABaseMayHoldAPath(t *testing.T) {
	t.Parallel()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { _, _ = fmt.Fprint(w, r.RequestURI) }))
	defer server.Close()
	for written, want := range map[string]string{"${base}/orders/${id}": "/v1/orders/a%2Fb", "${base}${id}": "/v1/a%2Fb", "${whole}": "/v1/?a=b"} {
		script := fmt.Sprintf("set base %s/v1/\nset whole ${base}?a=b\nset id a/b\nhttp GET %s\nexpect value ${response.body} %s", server.URL, written, want)
		shelltest.Run(script).Want(t, 0)
	}
}

func TestAPortWithADefaultIsNotMadeUp(t *testing.T) {
	t.Parallel()
	shelltest.Run("expect value ${port:-8080} 8080").Want(t, 0)
}
