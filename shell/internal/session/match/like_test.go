package match_test

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"

	"stompsh/frames"
	"stompsh/shell/internal/lang/params"
	"stompsh/shell/internal/lang/syntax"
	"stompsh/shell/internal/message/body"
	"stompsh/shell/internal/output/event"
	"stompsh/shell/internal/session/match"
)

// unlike returns how a body differs from a pattern, which is read as a step would have it. ${v} is value.
func unlike(t *testing.T, pattern, value, text string) string {
	t.Helper()
	steps, err := new(syntax.Parser).All(strings.NewReader("test --like " + pattern))
	if err != nil {
		t.Fatalf("%s: %v", pattern, err)
	}
	call, err := (&params.Spec{Name: "test", Flags: match.Flags}).Bind(steps[0].Words[1:], false)
	if err != nil {
		return "before the first step: " + err.Error()
	}
	args, err := call.Expand(func(string) (string, error) { return value, nil })
	if err != nil {
		return "in the step: " + err.Error()
	}
	return strings.Join(match.Parse(args, body.Codec{}).Differences(event.Message{Frame: frames.Frame{Body: []byte(text)}}), "; ")
}

func TestLike(t *testing.T) {
	for _, c := range []struct{ pattern, body, want string }{
		{`{"b": {"c": 1}, "a": null}`, `{"a":null,"x":0,"b":{"d":2,"c":1}}`, ""},
		{`{"a": null}`, `{}`, ".json.a is missing, and should be null"},
		{`{"a": "<any>"}`, `{"a":null}`, ""},
		{`{"a": "<any>"}`, `{"b":1}`, ".json.a is missing, and should be <any>"},
		{`{"n": 20, "m": 1e2, "z": -0}`, `{"n":20.0,"m":100,"z":0}`, ""},
		{`{"n": 20}`, `{"n":"20"}`, `.json.n is "20", not 20`},
		{`{"n": 9007199254740993}`, `{"n":9007199254740992}`, ".json.n is 9007199254740992, not 9007199254740993"},
		{`{"n": 0.1}`, `{"n":0.10000000000000001}`, ".json.n is 0.10000000000000001, not 0.1"},
		{`[{"a": 1}, 2]`, `[{"a":1,"b":2},2]`, ""},
		{`[1, 2]`, `[2,1]`, ".json[0] is 2, not 1; .json[1] is 1, not 2"},
		{`{"a b": []}`, `{"a b":[null]}`, `.json."a b"[0] is null, and should not be there`},
		{`{}`, `[]`, ".json is [], not {}"},
		{`{}`, `{"a":1} and more`, "it is not JSON"},
		{`{"a": "é"}`, `{"a":"\u00e9"}`, ""},
		{`{"a": "<<id>", "<b>": "<p>x</p>"}`, `{"a":"<id>","<b>":"<p>x</p>"}`, ""},
		{`{"a": "<<id>"}`, `{"a":"7"}`, `.json.a is "7", not the text "<id>"`},
		{`{"a": "<id>"}`, `{"a":"<id>"}`, `.json.a is "<id>", not <id>`},
		{`{"password": "one"}`, `{"password":"two"}`, ".json.password is ***, not ***"},
		{`<id>`, `ord-17`, ""},
		{`<string>`, `17`, ""},
		{`<time>`, `soon`, `.json is "soon", not <time>`},
	} {
		if got := unlike(t, c.pattern, "", c.body); got != c.want {
			t.Errorf("%s of %s: got %q, want %q", c.pattern, c.body, got, c.want)
		}
	}
}

func TestPlaceholders(t *testing.T) {
	for placeholder, values := range map[string]struct{ takes, refuses string }{
		"<id>": {
			`["ce653ff8-dda6-48c5-a2ee-91de1d712f7b", "01ARZ3NDEKTSV4RRFFQ69G5FAV", "507f1f77bcf86cd799439011", "cus_NffrFeUfNV2Hib",
			"V1StGXR8_Z5jdHi6B-myT", "aGk+/w==", "urn:x:1", "42", 42, 0, -7, 18446744073709551616]`,
			`["", " ", "two words", "null", "undefined", "-", 1.5, null, true, {}, []]`,
		},
		"<time>": {
			`["2026-12-31T12:16:43.972407Z", "2026-12-31T12:16:43+01:00", "2026-12-31 12:16:43", "2026-12-31", "2026-12-31T12:16Z",
			"2026-12-31 12:16:43.5 +0000 UTC m=+0.01", "2026-12-31T12:16:43+01:00[Europe/Paris]", "Thu, 31 Dec 2026 12:16:43 GMT",
			"Thu, 3 Dec 2026 12:16:43 +0100", "Thu Dec 31 12:16:43 UTC 2026", "20261231T121643Z", "12:16:43",
			1798719403, 1798719403.25, 1798719403000, 1798719403000000, 1798719403000000000, "1798719403000"]`,
			`["", "soon", "2026-13-01", "2026-02-30T00:00:00Z", "2026-12-31T25:00:00Z", "2026-12-31T12:16:43Z!", 0, 20, -1798719403, null]`,
		},
		"<number>": {`[0, -1.5, 1e400]`, `["1", null, true]`},
		"<string>": {`["", "a b"]`, `[1, null, []]`},
	} {
		for list, want := range map[string]bool{values.takes: true, values.refuses: false} {
			var each []json.RawMessage
			if err := json.Unmarshal([]byte(list), &each); err != nil {
				t.Fatal(err)
			}
			for _, value := range each {
				if got := unlike(t, `["`+placeholder+`"]`, "", "["+string(value)+"]") == ""; got != want {
					t.Errorf("%s takes %s: %v", placeholder, value, got)
				}
			}
		}
	}
}

func TestAVariableNeverBecomesAPlaceholder(t *testing.T) {
	for _, c := range []struct{ pattern, value, text string }{
		{`{"a": "${v}"}`, "<any>", "<any>"},
		{`{"a": "${v}"}`, "<<any>", "<<any>"},
		{`{"a": "${v}"}`, "<nonsense>", "<nonsense>"},
		{`{"a": "<${v}>"}`, "any", "<any>"},
		{`{"a": "<any>${v}"}`, "", "<any>"},
		{`{"a": ${v}}`, `"\u003cany>"`, "<any>"},
		{`${v}`, `{"a": "<any>"}`, "<any>"},
		{`"{\"a\": \"${v}\"}"`, "<any>", "<any>"},
	} {
		if got := unlike(t, c.pattern, c.value, `{"a":"`+c.text+`"}`); got != "" {
			t.Errorf("%s with %s: %s", c.pattern, c.value, got)
		}
		if got := unlike(t, c.pattern, c.value, `{"a":"other"}`); !strings.HasPrefix(got, `.json.a is "other", not the text`) {
			t.Errorf("%s with %s: %q", c.pattern, c.value, got)
		}
	}
	if got := unlike(t, `[${v},"<id>","${v}"]`, "1", `[1,7,"1"]`); got != "" {
		t.Errorf("a placeholder beside variables: %s", got)
	}
}

func TestMistakesInAPatternAreFoundEarly(t *testing.T) {
	for pattern, want := range map[string]string{
		`{"a": "<tme>"}`:             "did you mean <time>?",
		`{"a": ["<ID>"]}`:            "<id>",
		`{"a": ${v}, "b": "<date>"}`: "write <<date>",
		`<nubmer>`:                   "did you mean <number>?",
		`{"a": <id>}`:                "it must be JSON",
		`{a: "${v}"}`:                "it must be JSON",
	} {
		if got := unlike(t, pattern, "1", "{}"); !strings.HasPrefix(got, "before the first step: --like: ") || !strings.Contains(got, want) {
			t.Errorf("%s: %s", pattern, got)
		}
	}
}

func TestLoosenKeepsWhatDoesNotChange(t *testing.T) {
	const text = `{"orderId":7,"paid":20.50,"type":"OrderCreatedV2","sku":"SKU-1042","event":"order.payment_authorized","at":1798719403,` +
		`"url":"see /o/ce653ff8-dda6-48c5-a2ee-91de1d712f7b","lines":[{"note":"<b>","ref":null}]}`
	const want = `{"orderId": "<id>", "paid": 20.50, "type": "OrderCreatedV2", "sku": "SKU-1042", "event": "order.payment_authorized", ` +
		`"at": "<time>", "url": "<string>", "lines": [{"note": "<<b>", "ref": null}]}`
	if got, _ := match.Loosen([]byte(text)); got != want {
		t.Errorf("got %s", got)
	}
	if _, isJSON := match.Loosen([]byte("plain")); isJSON {
		t.Error("plain text is taken for JSON")
	}
}

// randomJSON takes a document's shape and lasting values from shape, and its ids and times from fresh.
func randomJSON(shape, fresh *rand.Rand, depth int) string {
	odd := []string{
		`"<id>"`, `"<<any>"`, `"<b>"`, `"\u003ctime\u003e"`, `"${x} $${y} ^@"`, `"a\"b\\"`, `"\n\u0000\u200b\ud800😀\udb40\udc01"`, "\"\xff\"",
		`""`, `"id"`, `"at"`, `"token"`, `"it's } ] | > x"`, `"null"`, `"2026-02-30"`,
		"null", "true", "-0", "20.0", "1E+2", "1e400", "1e99999999999", "123456789012345678901234567890",
	}
	const stringsInOdd = 15
	var random [16]byte
	for i := range random {
		random[i] = byte(fresh.Uint32())
	}
	now := time.Unix(1_700_000_000+fresh.Int64N(1e8), fresh.Int64N(1e9)).UTC()
	var members []string
	switch kind := shape.IntN(8); {
	case depth > 0 && kind < 2, depth > 4:
		return odd[shape.IntN(len(odd))]
	case kind == 2:
		return fmt.Sprintf(`{"id":%d,"user_id":%q,"createdAt":%d,"took_ms":%d,"%s":1}`, fresh.IntN(1000),
			base64.StdEncoding.EncodeToString(random[:6]), now.UnixMilli(), fresh.IntN(50), uuid.UUID(random))
	case kind == 3:
		return fmt.Sprintf(`["%s","%x","order %[1]s is late",%[3]q,%q,%d]`, uuid.UUID(random), random, now.Format(time.RFC3339Nano),
			now.Format(time.RFC1123), now.UnixNano())
	case kind < 6:
		for range shape.IntN(4) {
			members = append(members, randomJSON(shape, fresh, depth+1))
		}
		return "[ " + strings.Join(members, ",\n") + "]"
	}
	for range shape.IntN(5) {
		members = append(members, odd[shape.IntN(stringsInOdd)]+" :"+randomJSON(shape, fresh, depth+1))
	}
	return "{" + strings.Join(members, ",") + "}"
}

func TestABodyMatchesItsLoosenedPatternWithAnyIDsAndTimes(t *testing.T) {
	bodies := func(seed uint64) (first, second string) {
		if seed == 0 {
			deep := strings.Repeat("[", 500) + strings.Repeat("]", 500)
			return deep, deep
		}
		return randomJSON(rand.New(rand.NewPCG(seed, 0)), rand.New(rand.NewPCG(seed, 1)), 0),
			randomJSON(rand.New(rand.NewPCG(seed, 0)), rand.New(rand.NewPCG(seed, 2)), 0)
	}
	for seed := range uint64(2000) {
		first, second := bodies(seed)
		pattern, isJSON := match.Loosen([]byte(first))
		if !isJSON {
			t.Fatalf("seed %d: %s is not JSON", seed, first)
		}
		for _, text := range []string{first, second} {
			if got := unlike(t, pattern, "", text); got != "" {
				t.Fatalf("seed %d: %s\npattern: %s\nbody: %s", seed, got, pattern, text)
			}
		}
	}
}
