package jq

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/itchyny/gojq"
)

// role is what the outputs of part of an expression are for.
type role int

const (
	// asValue outputs are kept as they are.
	asValue role = iota
	// asCondition outputs become true, false or a doubt.
	asCondition
)

// finders give what they found, or nothing. So even a 0 from one of them means yes.
var finders = []string{"index", "rindex", "match", "capture", "scan", "values", "numbers", "strings", "arrays", "objects"}

// rewriter changes an expression so that a comparison or a condition that cannot be judged gives a doubt.
// A doubt flows through pipes, commas, parentheses, and, or, not, if, select, any and all.
// Anywhere else, such as inside an array, it halts the expression.
type rewriter struct {
	// defined holds the functions that the expression defines, which may hide jq's own.
	defined map[string]bool
}

// compileAs compiles an expression's tree, which it uses up.
func compileAs(parsed *gojq.Query, r role) (*gojq.Code, error) {
	w := rewriter{defined: map[string]bool{}}
	if err := w.survey(parsed); err != nil {
		return nil, err
	}
	rewritten, _ := w.rewrite(parsed, r)
	whole := group(rewritten)
	costly := w.addChecks(whole)
	whole.FuncDefs = prelude()
	if costly {
		whole.FuncDefs = slices.Concat(prelude(), costPrelude())
	}
	return gojq.Compile(whole, append(natives(), costNatives()...)...)
}

// survey notes the functions that an expression defines, and refuses those that it must not use.
func (w rewriter) survey(q *gojq.Query) (err error) {
	if len(q.Imports) > 0 {
		return errors.New("an expression cannot load modules")
	}
	if q.Term == nil && q.Op == 0 {
		return errors.New(`missing query (try ".")`)
	}
	visit(reflect.ValueOf(q), func(node any) bool {
		name := ""
		switch node := node.(type) {
		case *gojq.FuncDef:
			name = node.Name
			w.defined[name] = true
			for _, parameter := range node.Args {
				w.defined[strings.TrimPrefix(parameter, "$")] = true
			}
		case *gojq.Func:
			name = node.Name
		}
		if name == "$ENV" || name == "env" && !w.defined[name] {
			// Every field of it would be null, and a comparison with one would quietly be false.
			err = fmt.Errorf("%s is empty here; write ${env.NAME}", name)
		}
		if strings.HasPrefix(name, reserved) {
			err = fmt.Errorf("the name %s is reserved", name)
		}
		return true
	})
	return err
}

// visit calls enter for each node of a syntax tree, and goes into those for which it returns true.
// Reflection finds every place where gojq keeps a subexpression.
func visit(v reflect.Value, enter func(node any) bool) {
	switch v.Kind() {
	case reflect.Pointer:
		if !v.IsNil() && enter(v.Interface()) {
			visit(v.Elem(), enter)
		}
	case reflect.Slice:
		for i := range v.Len() {
			visit(v.Index(i), enter)
		}
	case reflect.Struct:
		for i := range v.NumField() {
			visit(v.Field(i), enter)
		}
	default:
	}
}

// rewrite returns the new expression, and whether a doubt may be among its outputs.
func (w rewriter) rewrite(q *gojq.Query, r role) (_ *gojq.Query, doubts bool) {
	switch {
	case len(q.FuncDefs) > 0:
		return w.rewriteDefinitions(q, r)
	case q.Term != nil && len(q.Term.SuffixList) == 0:
		return w.rewriteTerm(q, r)
	}
	switch q.Op {
	case gojq.OpPipe:
		return w.rewritePipe(q, r)
	case gojq.OpComma:
		left, leftDoubts := w.rewrite(q.Left, r)
		right, rightDoubts := w.rewrite(q.Right, r)
		return &gojq.Query{Left: left, Op: gojq.OpComma, Right: right}, leftDoubts || rightDoubts
	case gojq.OpOr:
		return call("__or", w.condition(q.Left), w.condition(q.Right)), true
	case gojq.OpAnd:
		return call("__and", w.condition(q.Left), w.condition(q.Right)), true
	case gojq.OpEq, gojq.OpNe, gojq.OpLt, gojq.OpLe, gojq.OpGt, gojq.OpGe:
		source := text(q.String())
		operand := w.operand
		if isTermOf(q.Left, gojq.TermTypeString) || isTermOf(q.Right, gojq.TermTypeString) {
			operand = w.settled // Text is meant.
		}
		return call("__compare", operand(q.Left), operand(q.Right), text(q.Op.String()), source), true
	default:
		return w.rewriteOther(q, r)
	}
}

func (w rewriter) condition(q *gojq.Query) *gojq.Query {
	rewritten, _ := w.rewrite(q, asCondition)
	return rewritten
}

// settled rewrites an expression for a place where a doubt must not go.
func (w rewriter) settled(q *gojq.Query) *gojq.Query {
	rewritten, doubts := w.rewrite(q, asValue)
	if doubts {
		return group(pipe(rewritten, call("__settle")))
	}
	return rewritten
}

// operand rewrites one side of a comparison, where + and * must not take numeric text for a number.
func (w rewriter) operand(q *gojq.Query) *gojq.Query {
	source := text(q.String())
	switch {
	case len(q.FuncDefs) > 0:
		return w.settled(q)
	case isTermOf(q, gojq.TermTypeQuery):
		return w.operand(q.Term.Query)
	case q.Op == gojq.OpAdd:
		return call("__add", w.operand(q.Left), w.operand(q.Right), source)
	case q.Op == gojq.OpMul:
		return call("__multiply", w.operand(q.Left), w.operand(q.Right), source)
	}
	return w.settled(q)
}

func (w rewriter) rewriteDefinitions(q *gojq.Query, r role) (*gojq.Query, bool) {
	definitions := q.FuncDefs
	for _, definition := range definitions {
		definition.Body = w.settled(definition.Body)
	}
	q.FuncDefs = nil
	rewritten, doubts := w.rewrite(q, r)
	whole := group(rewritten)
	whole.FuncDefs = definitions
	return whole, doubts
}

func (w rewriter) rewritePipe(q *gojq.Query, r role) (*gojq.Query, bool) {
	if len(q.Patterns) > 0 {
		w.settleWithin(q.Patterns)
		right, doubts := w.rewrite(q.Right, r)
		return &gojq.Query{Left: w.settled(q.Left), Op: gojq.OpPipe, Patterns: q.Patterns, Right: right}, doubts
	}
	leftRole := asValue
	if w.builtin(q.Right) == "not/0" {
		leftRole = asCondition
	}
	left, leftDoubts := w.rewrite(q.Left, leftRole)
	right, rightDoubts := w.rewrite(q.Right, r)
	if leftDoubts {
		right = call("__then", right)
	}
	return pipe(left, right), leftDoubts || rightDoubts
}

// builtin returns the name and arity of the function of jq's that q calls, as in any/2, or "".
func (w rewriter) builtin(q *gojq.Query) string {
	if !isTermOf(q, gojq.TermTypeFunc) || w.defined[q.Term.Func.Name] {
		return ""
	}
	return fmt.Sprint(q.Term.Func.Name, "/", len(q.Term.Func.Args))
}

func (w rewriter) rewriteTerm(q *gojq.Query, r role) (*gojq.Query, bool) {
	t := q.Term
	switch t.Type {
	case gojq.TermTypeQuery:
		inner, doubts := w.rewrite(t.Query, r)
		return group(inner), doubts
	case gojq.TermTypeIf:
		source := q.String()
		return judged(w.rewriteIf(t.If), r, source), true
	case gojq.TermTypeString, gojq.TermTypeNumber:
		if r == asCondition {
			return call("__constant", text(q.String())), true
		}
	default:
	}
	switch w.builtin(q) {
	case "not/0":
		return pipe(call("__truth", text("the input of not")), call("__not")), true
	case "select/1":
		kept := identity()
		if r == asCondition {
			kept = call("__found")
		}
		return call("__if", w.condition(t.Func.Args[0]), kept, call("empty")), true
	case "any/0", "any/1", "any/2", "all/0", "all/1", "all/2":
		return w.rewriteQuantifier(t.Func), true
	}
	return w.rewriteOther(q, r)
}

func (w rewriter) rewriteIf(choice *gojq.If) *gojq.Query {
	otherwise := identity()
	if choice.Else != nil {
		otherwise, _ = w.rewrite(choice.Else, asValue)
	}
	branches := append([]*gojq.IfElif{{Cond: choice.Cond, Then: choice.Then}}, choice.Elif...)
	for _, branch := range slices.Backward(branches) {
		then, _ := w.rewrite(branch.Then, asValue)
		otherwise = call("__if", w.condition(branch.Cond), then, otherwise)
	}
	return otherwise
}

// rewriteQuantifier rewrites any or all. Without all their arguments they mean any(.[]; .).
func (w rewriter) rewriteQuantifier(f *gojq.Func) *gojq.Query {
	elements, test := identity(), identity()
	elements.Term.SuffixList = []*gojq.Suffix{{Iter: true}}
	if len(f.Args) > 0 {
		test = f.Args[len(f.Args)-1]
	}
	if len(f.Args) > 1 {
		elements = f.Args[0]
	}
	return call(reserved+f.Name, w.condition(pipe(elements, test)))
}

// rewriteOther rewrites an expression that takes no part in the logic.
func (w rewriter) rewriteOther(q *gojq.Query, r role) (*gojq.Query, bool) {
	source := ""
	if r == asCondition {
		source = q.String()
	}
	name, _, _ := strings.Cut(w.builtin(q), "/")
	w.settleWithin(*q)
	if r == asCondition && slices.Contains(finders, name) {
		return pipe(q, call("__found")), false
	}
	return judged(q, r, source), r == asCondition
}

// settleWithin replaces the outermost expressions inside a node with their settled forms.
func (w rewriter) settleWithin(node any) {
	visit(reflect.ValueOf(node), func(inner any) bool {
		q, isQuery := inner.(*gojq.Query)
		if isQuery {
			original := *q
			*q = *w.settled(&original)
		}
		return !isQuery
	})
}

// judged makes the outputs of a rewritten expression fit their role. source is what was written.
func judged(q *gojq.Query, r role, source string) *gojq.Query {
	if r == asValue {
		return q
	}
	return pipe(q, call("__truth", text(source)))
}

// isTermOf reports whether q is one term of a type, and nothing more.
func isTermOf(q *gojq.Query, kind gojq.TermType) bool {
	return q.Term != nil && q.Term.Type == kind && len(q.Term.SuffixList) == 0 && len(q.FuncDefs) == 0
}

func identity() *gojq.Query { return &gojq.Query{Term: &gojq.Term{Type: gojq.TermTypeIdentity}} }

func group(q *gojq.Query) *gojq.Query {
	return &gojq.Query{Term: &gojq.Term{Type: gojq.TermTypeQuery, Query: q}}
}

func pipe(left, right *gojq.Query) *gojq.Query {
	return &gojq.Query{Left: left, Op: gojq.OpPipe, Right: right}
}

func call(name string, args ...*gojq.Query) *gojq.Query {
	return &gojq.Query{Term: &gojq.Term{Type: gojq.TermTypeFunc, Func: &gojq.Func{Name: name, Args: args}}}
}

func text(s string) *gojq.Query {
	return &gojq.Query{Term: &gojq.Term{Type: gojq.TermTypeString, Str: &gojq.String{Str: s}}}
}
