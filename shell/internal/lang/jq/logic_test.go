package jq

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"math/big"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func init() { _ = flag.Set("rapid.seed", "1") }

// answer is in the order of Kleene's logic, where and is the least of two answers and or the greatest.
type answer int

const (
	no answer = iota
	unjudged
	yes
)

func (a answer) String() string { return [...]string{"no", "unjudged", "yes"}[a] }

func answerOf(holds bool) answer {
	if holds {
		return yes
	}
	return no
}

func judge(t rapid.TB, expression, document string) answer {
	t.Helper()
	query, err := Compile(expression)
	if err != nil {
		t.Fatal(err)
	}
	var input Value
	decoder := json.NewDecoder(strings.NewReader(document))
	decoder.UseNumber()
	if err := decoder.Decode(&input); err != nil {
		t.Fatal(err)
	}
	holds, err := query.Holds(input, 0)
	if _, is := errors.AsType[Unjudged](err); is {
		return unjudged
	}
	if err != nil {
		t.Fatalf("%s: %v", expression, err)
	}
	return answerOf(holds)
}

func TestAConditionIsNeverTrueByAccident(t *testing.T) {
	const document = `{"one": "1", "ten": "10", "nine": "9", "id": "9007199254740993", "max": "18446744073709551615",
		"price": "0.1", "word": "abc", "zero": 0, "off": "false", "none": [], "ids": ["9", "10"], "tags": ["a", "b"],
		"items": [{"id": 1}, {"id": 2, "n": 7}], "death": {"count": 1}, "time": "2030-01-02T00:00:00Z"}`
	for want, expressions := range map[answer][]string{
		yes: {
			`.one < 5`, `.one == 1`, `.one == 1.0`, `.price == 0.1`, `.ten > .nine`, `.one != "01"`, `.word != 5`,
			`.id == 9007199254740993`, `.id > 9007199254740992`, `.max > 18446744073709551614`, `.max < infinite`,
			`.ids == [9, 10]`, `.one | IN(1, 2)`, `.ids | max == 10`, `.ids | sort == [9, 10]`, `.items | max_by(.id).id == 2`,
			`.time > "2030-01-01"`, `.death`, `.word`, `.missing == null`, `.missing != 5`, `.missing | not`,
			`.missing > 5 or .one == 1`, `.items[].n > 5`, `any(.items[]; .n > 5)`, `.items | any(.n > 5)`,
			`.items[] | select(.n > 5) | .id == 2`, `.zero | select(. == 0)`, `.tags | index("a")`, `(.missing // 0) < 5`,
			`.one + .ten == "110"`, `(.one | tonumber) * 2 == 2`, `def any(f): true; any(.missing > 1)`,
			`del(.items[] | select(.id > 1)) | .items == [{id: 1}]`, `(.items[] | select(.id == 1) | .id) |= 5 | .items[0].id == 5`,
			`if .one > 5 then false elif .one > 0 then "yes" else false end`, `. as {one: $n} | $n < 2`, `.none | all(. > 1)`,
		},
		no: {
			`.one > 5`, `.one != 1`, `.id == 9007199254740992`, `.word == 5`, `.missing`, `.missing == 0`, `empty`,
			`.missing > 5 and .one == 2`, `.missing != null and .missing > 5`, `all(.items[]; .n < 5)`, `select(.one > 5)`,
			`.missing | numbers > 5`, `.ids | min > 9`,
		},
		unjudged: {
			`.missing < 100`, `.missing <= .absent`, `.word > 5`, `.tags > 5`, `nan < 1`, `[.missing] < [1]`, `.off != false`,
			`.missing < 100 | not`, `.missing < 100 or false`, `select(.missing < 100)`, `all(.items[]; .n > 5)`,
			`if .missing < 100 then true else true end`, `(.missing > 1) == false`, `(.missing > 1) // true`,
			`try (.missing > 1) catch true`, `(.missing > 1)?`, `[.items[] | select(.n < 5)] | length == 0`,
			`"\(.missing > 1)" == "false"`, `def small: . < 5; .missing | small`, `{a: (.missing < 1)} | .a`,
			`.zero`, `.none`, `.off`, `.none | length`, `.items | map(.id == 5)`, `.items | map(.id == 1)`, `{ok: false}`,
			`.zero and true`, `.zero | not`, `select(.none | length)`, `[0] | any`, `false, 0`,
			`.word == "x" or "y"`, `".one == 2"`, `.one * 2 > 5`, `.one + .one > 5`, `[.word, 5] | max != 5`,
		},
	} {
		for _, expression := range expressions {
			if got := judge(t, expression, document); got != want {
				t.Errorf("%s: got %v, want %v", expression, got, want)
			}
		}
	}
}

// operand is a JSON value. number is set if it is a number or numeric text.
type operand struct {
	json   string
	number *big.Rat
}

func (o operand) isText() bool { return o.json[0] == '"' }

func drawOperand(t *rapid.T) operand {
	if rapid.IntRange(0, 3).Draw(t, "kind") == 0 {
		return operand{json: rapid.SampledFrom([]string{`null`, `"abc"`, `""`, `"0x10"`, `"1 "`, `true`, `[1]`, `{}`}).Draw(t, "other")}
	}
	// Neighbours at these bounds are the same float64.
	base := rapid.SampledFrom([]string{"0", "9", "9007199254740992", "-9223372036854775808", "18446744073709551615"}).Draw(t, "base")
	number, _ := new(big.Rat).SetString(base)
	number.Add(number, big.NewRat(rapid.Int64Range(-2, 2).Draw(t, "offset"), 1))
	written := number.FloatString(0)
	if len(base) == 1 && rapid.Bool().Draw(t, "fraction") {
		written = number.Quo(number, big.NewRat(10, 1)).FloatString(2)
	}
	if rapid.Bool().Draw(t, "text") {
		written = `"` + written + `"`
	}
	return operand{json: written, number: number}
}

// drawComparison compares a new field of the document with a literal, and works out the answer with big.Rat.
func drawComparison(t *rapid.T, fields *[]string) (string, answer) {
	left, right := drawOperand(t), drawOperand(t)
	if right.number == nil {
		right = operand{json: "5", number: big.NewRat(5, 1)}
	}
	if left.isText() && right.isText() && left.number == nil {
		right.json = strings.Trim(right.json, `"`)
	}
	operator := rapid.SampledFrom([]string{"==", "!=", "<", "<=", ">", ">="}).Draw(t, "operator")
	expression := fmt.Sprintf("$d[%d] %s %s", len(*fields), operator, right.json)
	*fields = append(*fields, left.json)
	isEquality := operator == "==" || operator == "!="
	switch {
	case isEquality && (left.number == nil || left.isText() && right.isText()):
		return expression, answerOf((left.json == right.json) == (operator == "=="))
	case left.number == nil:
		return expression, unjudged
	}
	c := left.number.Cmp(right.number)
	return expression, answerOf(map[string]bool{"==": c == 0, "!=": c != 0, "<": c < 0, "<=": c <= 0, ">": c > 0, ">=": c >= 0}[operator])
}

func drawCondition(t *rapid.T, fields *[]string, depth int) (string, answer) {
	if depth == 0 {
		return drawComparison(t, fields)
	}
	a, first := drawCondition(t, fields, rapid.IntRange(0, depth-1).Draw(t, "depth"))
	b, second := drawCondition(t, fields, rapid.IntRange(0, depth-1).Draw(t, "depth"))
	chosen := map[answer]answer{yes: second, unjudged: unjudged, no: no}[first]
	forms := []struct {
		format string
		want   answer
	}{
		{"(%s) and (%s)", min(first, second)},
		{"(%s) or (%s)", max(first, second)},
		{"(%s) or (%s) | not", yes - max(first, second)},
		{"any((%s), (%s); .)", max(first, second)},
		{"all((%s), (%s); .)", min(first, second)},
		{"any(select(%s); %s)", chosen},
		{"if %s then %s else false end", chosen},
	}
	form := forms[rapid.IntRange(0, len(forms)-1).Draw(t, "form")]
	return fmt.Sprintf(form.format, a, b), form.want
}

func TestRandomConditionsFollowTheRule(t *testing.T) { checkRandomConditions(t, 1) }

func checkRandomConditions(t *testing.T, perRound int) {
	rapid.Check(t, func(t *rapid.T) {
		for range perRound {
			var fields []string
			condition, want := drawCondition(t, &fields, rapid.IntRange(0, 3).Draw(t, "depth"))
			document := "[" + strings.Join(fields, ",") + "]"
			if got := judge(t, ". as $d | "+condition, document); got != want {
				t.Fatalf("%s of %s: got %v, want %v", condition, document, got, want)
			}
			// Neither an array nor a try hides a doubt.
			hidden := ". as $d | try ([" + condition + "] | .[0] == true) catch true"
			if got := judge(t, hidden, document); got != want {
				t.Fatalf("%s of %s: got %v, want %v", hidden, document, got, want)
			}
		}
	})
}
