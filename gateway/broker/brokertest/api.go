package brokertest

import (
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"testing"
)

// CallAPI makes a request of a management API that is written as "USER METHOD PATH BODY". Each user's password is their name.
func CallAPI(t *testing.T, base, line string, headers ...string) (status int, body any) {
	t.Helper()
	words := append(strings.SplitN(line, " ", 4), "")
	request, err := http.NewRequestWithContext(t.Context(), words[1], base+"/api/"+words[2], strings.NewReader(words[3]))
	if err != nil {
		t.Fatal(err)
	}
	request.SetBasicAuth(words[0], words[0])
	request.Header.Set("Content-Type", "application/json")
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	request.Host = request.Header.Get("Host")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = response.Body.Close() }()
	text, _ := io.ReadAll(response.Body)
	_ = json.Unmarshal(text, &body) // Some answers have no body.
	return response.StatusCode, body
}

// MustCallAPI makes calls of the API, one a line, that must all succeed. It returns the last one's body as JSON.
func MustCallAPI(t *testing.T, base, lines string) string {
	t.Helper()
	var last any
	for line := range strings.SplitSeq(lines, "\n") {
		status, body := CallAPI(t, base, strings.TrimSpace(line))
		if status >= 300 {
			t.Fatalf("%s: %d %v", line, status, body)
		}
		last = body
	}
	return string(Must(json.Marshal(last)))
}
