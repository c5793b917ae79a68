package filter

import (
	"errors"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"stompsh/gateway/broker"
	"stompsh/gateway/formats/amqp10"
)

var (
	order7 = &broker.Message{Properties: broker.Properties{MessageID: "order-7", Timestamp: 5, Headers: broker.Table{
		{Name: "n", Value: broker.Int32(7)}, {Name: "half", Value: broker.Float(0.5)}, {Name: "rush", Value: broker.Bool(true)},
		{Name: "city", Value: broker.String("Köln")}, {Name: "odd [name]", Value: broker.String("it's 5%")},
	}}}
	sixSeconds = time.Unix(6, 0)
)

var expressions = map[string]value{
	"n = 7.0 AND half * 2 = 1 AND n / 2 = 3.5 AND -n % 4 = -3": true,
	"1 + 2 * 3 - 4 - 1 = 2":                                     true,
	"9223372036854775807 + n > 9223372036854775807":             true,
	"9007199254740993 > 9007199254740992.0":                     true,
	"h.priority = 4 AND p.message_id LIKE 'order-_'":            true,
	"UTC() - properties.creation_time = 1000":                   true,
	`[odd [[name]]] LIKE 'it''s %!%' ESCAPE '!' AND "a" = 0x61`: true,
	"city LIKE 'K_ln' AND city NOT IN ('Bonn', missing)":        true,
	"NOT rush OR TRUE OR FALSE AND FALSE":                       true,
	"missing IS NULL AND a.n IS NOT NULL AND p.subject IS NULL": true,
	"missing OR rush":                     true,
	"n <> '7'":                            true,
	"n > '1' OR n <= '1' OR rush > FALSE": false,
	"missing AND FALSE":                   false,
	"missing AND rush":                    nil,
	"NOT missing = 1":                     nil,
	"NOT n":                               nil,
	"missing NOT IN (1)":                  nil,
	"n NOT LIKE '%'":                      nil,
	"n / 0 = 1 OR n % 0 = 1 OR half % 2 = 1 OR 1.0E308 * 10 > 1": nil,
}

func TestAnExpressionIsTrueFalseOrUnknown(t *testing.T) {
	for source, want := range expressions {
		s, err := ParseSQL(source)
		if err != nil {
			t.Errorf("%s: %v", source, err)
		} else if got := s.root(readMessage(order7, sixSeconds)); got != want || s.Passes(order7, sixSeconds) != (want == true) {
			t.Errorf("%s is %v, want %v", source, got, want)
		}
	}
}

func TestABadExpressionIsRefusedWithItsPlace(t *testing.T) {
	for source, want := range map[string]string{
		"":                                    "1: expected a name or a value, but found the end",
		"'é' = 'é' and b":                     "11: write AND in capitals",
		"a == 1":                              "4: expected a name or a value, but found =",
		"a && b":                              "3: unexpected '&'; write AND",
		"a = NULL":                            "5: NULL is no value",
		"a = 'b":                              "5: this string is not closed",
		"(a":                                  "3: expected ), but found the end",
		"a < b < c":                           "7: expected an operator, AND or OR, but found <",
		"(a) IS NULL":                         "5: IS can follow only a name",
		"a NOT b":                             "7: expected LIKE or IN",
		"a LIKE b":                            "8: expected a string in quotes",
		"a LIKE 'b!' ESCAPE '!'":              "8: this pattern ends in its escape character",
		"a LIKE 'b' ESCAPE ''":                "19: ESCAPE takes one character",
		"p.colour = 1":                        "1: there is no property colour; there are message_id, ",
		"order.id = 1":                        "1: order is none of header",
		"date > 1":                            "1: DATE is reserved",
		"a = 1.0E999":                         "5: this number is too large",
		"a = '\xff'":                          "6: this is not UTF-8",
		strings.Repeat("(", 201):              "201: an expression may have 200 tokens",
		"'" + strings.Repeat("é", 4095) + "'": "4097: an expression may have 4096 characters",
	} {
		if _, err := ParseSQL(source); err == nil || !strings.HasPrefix(err.Error(), "at character "+want) {
			t.Errorf("%.40q: got %v, want %s", source, err, want)
		}
	}
	for _, longest := range []string{strings.Repeat("NOT ", 199) + "a", "'" + strings.Repeat("é", 4094) + "'"} {
		if _, err := ParseSQL(longest); err != nil {
			t.Error(err)
		}
	}
}

// The patterns are long enough to cross from one word of states to the next.
func TestLikeAgreesWithARegularExpression(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 500 {
		var pattern, subject string
		for range r.IntN(150) {
			part := r.IntN(5)
			pattern += []string{"a", "é", "_", "%", "%"}[part]
			subject += []string{"a", "é", "é", "", "aéa"}[part]
			if r.IntN(40) == 0 {
				subject += "b"
			}
		}
		want := regexp.MustCompile("^" + strings.NewReplacer("%", ".*", "_", ".").Replace(pattern) + "$").MatchString(subject)
		if matches, _ := compileLike(pattern, noEscape); matches(subject) != want {
			t.Fatalf("%q LIKE %q is not %v", subject, pattern, want)
		}
	}
}

// A matcher that backtracks would never finish this.
func TestLikeDoesNotBacktrack(t *testing.T) {
	if matches, _ := compileLike(strings.Repeat("%a", 2000)+"%b", noEscape); matches(strings.Repeat("a", 10_000)) != false {
		t.Error("it matches")
	}
}

func TestABadFilterIsLeftOut(t *testing.T) {
	described := func(descriptor amqp10.Symbol, v amqp10.Value) amqp10.Value {
		return amqp10.Described{Descriptor: descriptor, Value: v}
	}
	city := func(v amqp10.String) amqp10.Value {
		return described(DescribesApplication, amqp10.Map{{Key: amqp10.String("city"), Value: v}})
	}
	s := Parse(amqp10.Map{}.
		With("sql-filter", described(DescribesSQL, amqp10.String("FALSE"))).
		With("same section", city("Bonn")).
		With("city", city("&p:Kö")).
		With("bad modifier", city("&x")).
		With("id", described(DescribesProperties, amqp10.Map{}.With("message-id", amqp10.String("&s:-7")))).
		With("wrong type", described(DescribesProperties, amqp10.Map{}.With("subject", amqp10.Int(1)))).
		With("misnamed", described(DescribesSQL, amqp10.String("TRUE"))).
		With("negative", described(DescribesOffset, amqp10.Long(-1))).
		With(string(DescribesOffset), amqp10.Timestamp(2500)))
	var names []string
	for _, p := range s.Accepted {
		name, _ := amqp10.Name(p.Key)
		names = append(names, name)
	}
	if got := strings.Join(names, " "); got != "city id rabbitmq:stream-offset-spec" {
		t.Errorf("accepted %s", got)
	}
	if len(s.Arguments) != 1 || s.Arguments.Get("x-stream-offset") != broker.Timestamp(2) {
		t.Errorf("the arguments are %v", s.Arguments)
	}
	if !s.Filter.Passes(order7, sixSeconds) || s.Filter.Passes(&broker.Message{}, sixSeconds) {
		t.Error("the filter does not tell the messages apart")
	}
}

func FuzzParseSQL(f *testing.F) {
	for source := range expressions {
		f.Add(source)
	}
	f.Fuzz(func(t *testing.T, source string) {
		s, err := ParseSQL(source)
		if err != nil {
			if e, ok := errors.AsType[*SyntaxError](err); !ok || e.Column != utf8.RuneCountInString(source[:e.Offset])+1 {
				t.Fatalf("%v has no place", err)
			}
			return
		}
		opposite, err := ParseSQL("NOT (" + source + ")")
		if err == nil && s.Passes(order7, sixSeconds) && opposite.Passes(order7, sixSeconds) {
			t.Fatal("both it and its opposite are true")
		}
	})
}
