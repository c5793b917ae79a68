package jq

import (
	"encoding/json"
	"fmt"
	"math/big"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/itchyny/gojq"
)

// This file checks, before an operation runs, that its result will fit. Nothing can interrupt one of gojq's operations,
// and some give far more than they take: a repeated string, an array that is padded up to an index,
// or the text of a value whose parts are shared.

// About what gojq takes for an element of an array, and for the description of a regular expression's match.
const (
	elementBytes = 16
	matchBytes   = 512
)

// checks replaces the costly builtins, by name and arity, with those of costPrelude.
var checks = map[string][]int{
	"tojson": {0}, "tostring": {0}, "format": {1}, "flatten": {0, 1}, "add": {0, 1}, "join": {1}, "transpose": {0},
	"explode": {0}, "fromjson": {0}, "indices": {1}, "setpath": {2}, "pick": {1}, "fromstream": {1},
	"split": {1, 2}, "splits": {1, 2}, "scan": {1, 2}, "match": {2}, "capture": {2}, "sub": {3}, "gsub": {2, 3},
}

// costPrelude builds on the prelude's __afford.
var costPrelude = parseDefinitions(`
	def __whole: __afford(__weight);
	def __padded(f): __afford([path(f) | __padding] | max // 0) as $_ | f;
	def __times_at(a; b): b as $b | __padded(a) |= __times(.; $b);
	def __over(a; b): b as $b | a as $a | __afford($a | __pieces($b)) | $a / $b;
	def __matching($re; $flags; $each): __afford(__matches($re; $flags; $each));
	def __tojson: __whole | tojson;
	def __tostring: __whole | tostring;
	def __format(f): __whole | format(f);
	def __flatten: __whole | flatten;
	def __flatten(f): __whole | flatten(f);
	def __add: __whole | add;
	def __add(f): [f] | __add;
	def __join($s): __afford(__weight + __product($s; __count)) | join($s);
	def __transpose: __afford(__area) | transpose;
	def __explode: __afford(__pieces("")) | explode;
	def __fromjson: __afford(__pieces(",")) | fromjson;
	def __indices($s): __afford(__pieces($s)) | indices($s);
	def __setpath(p; v): v as $v | p as $p | __afford($p | __padding) | setpath($p; $v);
	def __pick(f): pick(__padded(f));
	def __fromstream(f): fromstream(f | __afford(.[0] | __padding));
	def __split($s): __afford(__pieces($s)) | split($s);
	def __split($re; $flags): __matching($re; $flags + "g"; "") | split($re; $flags);
	def __splits($re; $flags): __split($re; $flags)[];
	def __splits($re): __splits($re; null);
	def __scan($re; $flags): __matching($re; $flags + "g"; "") | scan($re; $flags);
	def __scan($re): __scan($re; null);
	def __match($re; $flags): __matching($re; $flags; "") | match($re; $flags);
	def __capture($re; $flags): __matching($re; $flags; "") | capture($re; $flags);
	def __sub($re; f; $flags): . as $s | __matching($re; $flags; "")
		| sub($re; f | . as $each | $s | __matching($re; $flags; $each) | $each; $flags);
	def __gsub($re; f; $flags): __sub($re; f; $flags + "g");
	def __gsub($re; f): __sub($re; f; "g");
`)

// tooLarge is the value with which an expression halts if an operation's result would not fit.
type tooLarge struct{}

// addChecks puts a check before each costly operation of a tree. It reports whether there is one,
// since costPrelude takes longer to compile than most expressions.
func (w rewriter) addChecks(tree *gojq.Query) (added bool) {
	var nodes []any
	met := map[any]bool{}
	visit(reflect.ValueOf(tree), func(node any) bool {
		if met[node] {
			return false
		}
		met[node] = true
		nodes = append(nodes, node)
		return true
	})
	for _, node := range nodes {
		switch node := node.(type) {
		case *gojq.Query:
			added = checkOperator(node) || added
		case *gojq.Func:
			if slices.Contains(checks[node.Name], len(node.Args)) && !w.defined[node.Name] {
				node.Name = reserved + node.Name
				added = true
			}
		case *gojq.Term:
			if node.Type == gojq.TermTypeFormat {
				checked := pipe(call("__whole"), &gojq.Query{Term: &gojq.Term{Type: node.Type, Format: node.Format}})
				*node = gojq.Term{Type: gojq.TermTypeQuery, Query: checked, SuffixList: node.SuffixList}
				added = true
			}
		case *gojq.String:
			for i, part := range node.Queries {
				if part.Term.Str == nil { // The others are the text between the interpolations.
					node.Queries[i] = group(pipe(part, call("__whole")))
					added = true
				}
			}
		}
	}
	return added
}

var checkedOperators = map[gojq.Operator]string{gojq.OpMul: "__times", gojq.OpUpdateMul: "__times_at", gojq.OpDiv: "__over"}

func checkOperator(q *gojq.Query) (added bool) {
	name, has := checkedOperators[q.Op]
	switch {
	case has:
		*q = gojq.Query{FuncDefs: q.FuncDefs, Term: call(name, q.Left, q.Right).Term}
	case q.Op == gojq.OpAssign || slices.Contains(updateOperators, q.Op):
		q.Left = call("__padded", q.Left)
	default:
		return false
	}
	return true
}

// costNatives estimate bytes, as a float64 so that no product overflows. A value of the wrong type costs nothing,
// and is left for the operation itself to refuse.
func costNatives() []gojq.CompilerOption {
	return []gojq.CompilerOption{
		native("__exceeds", 0, func(v Value, _ []Value) Value { return floatOf(v) > maxMemory }),
		native("__too_large", 0, func(Value, []Value) Value { return tooLarge{} }),
		native("__weight", 0, func(v Value, _ []Value) Value { return weightOf(v) }),
		native("__count", 0, func(v Value, _ []Value) Value { return countOf(v) }),
		native("__area", 0, func(v Value, _ []Value) Value { return areaOf(v) }),
		native("__padding", 0, func(v Value, _ []Value) Value { return paddingOf(v) }),
		native("__product", 2, func(_ Value, args []Value) Value {
			return float64(len(textOf(args[0])))*floatOf(args[1]) + float64(len(textOf(args[1])))*floatOf(args[0])
		}),
		native("__pieces", 1, func(v Value, args []Value) Value {
			return float64(elementBytes * strings.Count(textOf(v), textOf(args[0])))
		}),
		native("__matches", 3, func(v Value, args []Value) Value {
			return costOfMatches(textOf(v), textOf(args[0]), textOf(args[1]), matchBytes+len(textOf(args[2])))
		}),
	}
}

func textOf(v Value) string {
	text, _ := v.(string)
	return text
}

// floatOf returns 0 for anything but a number.
func floatOf(v Value) float64 {
	switch v := v.(type) {
	case int:
		return float64(v)
	case float64:
		return v
	case json.Number, *big.Int:
		n, _ := strconv.ParseFloat(fmt.Sprint(v), 64) // One that is out of range gives an infinity.
		return n
	}
	return 0
}

func countOf(v Value) int {
	array, _ := v.([]Value)
	object, _ := v.(map[string]Value)
	return len(array) + len(object)
}

// weightOf returns what a value would take if it shared none of its parts. It stops counting past maxMemory.
func weightOf(v Value) (bytes int) {
	var add func(Value)
	add = func(v Value) {
		bytes += elementBytes + len(textOf(v))
		switch v := v.(type) {
		case []Value:
			for i := 0; i < len(v) && bytes <= maxMemory; i++ {
				add(v[i])
			}
		case map[string]Value:
			for key, element := range v {
				if bytes += len(key); bytes <= maxMemory {
					add(element)
				}
			}
		}
	}
	add(v)
	return bytes
}

// areaOf returns the cost of an array of rows, once each is as long as the longest.
func areaOf(v Value) float64 {
	rows, _ := v.([]Value)
	longest := 0
	for _, row := range rows {
		longest = max(longest, countOf(row))
	}
	return elementBytes * float64(len(rows)) * float64(longest)
}

// paddingOf returns the cost of the arrays that setting a path may have to fill with nulls.
func paddingOf(path Value) (bytes float64) {
	steps, _ := path.([]Value)
	for _, step := range steps {
		bytes += elementBytes * max(0, floatOf(step))
	}
	return bytes
}

// costOfMatches counts the matches only if the text is so long that they might not fit.
func costOfMatches(text, pattern, flags string, bytesEach int) float64 {
	room := maxMemory / bytesEach
	if len(text) < room || !strings.Contains(flags, "g") {
		return 0
	}
	if strings.Contains(flags, "i") {
		pattern = "(?i)" + pattern
	}
	compiled, err := regexp.Compile(pattern)
	if err != nil {
		return 0
	}
	return float64(bytesEach) * float64(len(compiled.FindAllStringIndex(text, room+1)))
}
