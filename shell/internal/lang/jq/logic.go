package jq

import (
	"fmt"
	"slices"
	"sync"

	"github.com/itchyny/gojq"
)

// doubt is the third answer of a condition, beside true and false. It says why there is no other.
// The rewriter lets it reach only the functions of this file, since gojq's own do not know the type.
type doubt string

func doubtf(format string, args ...any) doubt { return doubt(fmt.Sprintf(format, args...)) }

// reserved starts the names of the functions that the rewriter calls. An expression may not use them.
const reserved = "__"

// prelude is Kleene's logic, in which a doubt decides nothing that the other operand settles. To jq's own if,
// a doubt is true. __settle and __afford halt, because no try can catch that. The last lines replace builtins that compare.
var prelude = parseDefinitions(`
	def __afford(bytes): if bytes | __exceeds then __too_large | halt_error else . end;
	def __times(a; b): b as $b | a as $a | __afford(__product($a; $b)) | $a * $b;
	def __then(f): if __is_doubt then . else f end;
	def __settle: if __is_doubt then __reason | halt_error else . end;
	def __not: __then(not);
	def __if(c; a; b): c as $c | if $c | __is_doubt then $c elif $c then a else b end;
	def __or(a; b): a as $a | if $a == true then true else b | if . then . else $a end end;
	def __and(a; b): __or(a | __not; b | __not) | __not;
	def __any(c): first(
		foreach (c, "end") as $c (false; if $c and $c != "end" then $c else . end; select($c == true or $c == "end")));
	def __all(c): __any(c | __not) | __not;
	def __add(a; b; $text): b as $b | a as $a | __arithmetic($a; $b; "+"; $text) | __settle | $a + $b;
	def __multiply(a; b; $text): b as $b | a as $a | __arithmetic($a; $b; "*"; $text) | __settle | __times($a; $b);

	def IN(source; s): __any(__compare(source; s; "=="; "IN")) | __settle;
	def IN(s): IN(.; s);
	def abs: if __compare(.; 0; "<"; "abs") | __settle then -. else . end;
	def sort_by(f): _sort_by(map([f]) | __ranks | __settle);
	def min_by(f): _min_by(map([f]) | __ranks | __settle);
	def max_by(f): _max_by(map([f]) | __ranks | __settle);
	def sort: sort_by(.);
	def min: min_by(.);
	def max: max_by(.);
`)

// parseDefinitions returns a function that parses some definitions at its first call.
func parseDefinitions(text string) func() []*gojq.FuncDef {
	return sync.OnceValue(func() []*gojq.FuncDef {
		parsed, err := gojq.Parse(text + ".")
		if err != nil {
			panic(err)
		}
		return parsed.FuncDefs
	})
}

func native(name string, arity int, f func(input Value, args []Value) Value) gojq.CompilerOption {
	return gojq.WithFunction(name, arity, arity, f)
}

// natives are the functions that the prelude and the rewriter need from Go.
func natives() []gojq.CompilerOption {
	return []gojq.CompilerOption{
		native("__is_doubt", 0, func(v Value, _ []Value) Value {
			_, is := v.(doubt)
			return is
		}),
		native("__reason", 0, func(v Value, _ []Value) Value { return fmt.Sprint(v) }),
		native("__found", 0, func(v Value, _ []Value) Value { return v != nil && v != false }),
		native("__constant", 1, func(_ Value, args []Value) Value {
			return doubtf("%.60s is a constant, not a condition; write a comparison", args[0])
		}),
		native("__truth", 1, func(v Value, args []Value) Value { return truthOf(v, args[0]) }),
		native("__compare", 4, func(_ Value, args []Value) Value { return compare(args[0], args[1], args[2], args[3]) }),
		native("__arithmetic", 4, func(_ Value, args []Value) Value { return checkArithmetic(args[0], args[1], args[2], args[3]) }),
		native("__ranks", 0, func(v Value, _ []Value) Value { return ranksOf(v) }),
	}
}

// truthOf returns true, false or a doubt for what the expression source gave.
func truthOf(v, source Value) Value {
	switch v.(type) {
	case bool, doubt:
		return v
	case nil:
		return false
	}
	if readsAsNo(v) {
		return doubtf("%.60s gives %s, not true or false; write a comparison", source, gojq.Preview(v))
	}
	return true
}

// compare returns true, false or a doubt. source is the comparison as it was written.
func compare(a, b, operator, source Value) Value {
	if operator == "==" || operator == "!=" {
		same, judged := equal(a, b)
		if !judged {
			return doubtf("%.60s compares %s with %s, and only one of them is text", source, gojq.Preview(a), gojq.Preview(b))
		}
		return same == (operator == "==")
	}
	result, ordered := order(a, b)
	switch {
	case !ordered:
		return doubtf("%.60s compares %s with %s, which have no order", source, gojq.Preview(a), gojq.Preview(b))
	case result < 0:
		return operator == "<" || operator == "<="
	case result > 0:
		return operator == ">" || operator == ">="
	}
	return operator == "<=" || operator == ">="
}

// checkArithmetic returns a doubt where jq would join or repeat numeric text. Both "1" + "1" and "1" * 2
// give "11", which would then be compared as eleven.
func checkArithmetic(a, b, operator, source Value) Value {
	joins := isNumericText(a) && isNumericText(b)
	repeats := operator == "*" && (isNumericText(a) || isNumericText(b))
	if joins || repeats {
		return doubtf("%.60s is arithmetic on text; put it through tonumber first", source)
	}
	return nil
}

// ranksOf replaces each key of a sort with its place in the order, or returns a doubt if the keys have none.
func ranksOf(v Value) Value {
	keys, _ := v.([]Value) // It comes from map.
	var failure doubt
	byOrder := func(a, b Value) int {
		result, ordered := order(a, b)
		if !ordered && failure == "" {
			failure = doubtf("a sort, min or max compares %s with %s, which have no order", gojq.Preview(a), gojq.Preview(b))
		}
		return result
	}
	places := make([]int, len(keys))
	for i := range places {
		places[i] = i
	}
	slices.SortStableFunc(places, func(i, j int) int { return byOrder(keys[i], keys[j]) })
	if failure != "" {
		return failure
	}
	ranks := make([]Value, len(keys))
	for rank, i := range places {
		ranks[i] = rank
	}
	return ranks
}
