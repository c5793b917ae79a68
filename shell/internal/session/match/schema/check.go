package schema

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
)

var referenceKeywords = []string{"$ref", "$recursiveRef", "$dynamicRef"}

// place is where a part is in the whole value, which itself has no parent.
type place struct {
	parent *place
	name   string
	// parts has the places of the objects and arrays in it, and referred the checks that references have led to here.
	// Without them, alternatives that refer to one schema would double the work at each depth.
	parts    map[string]*place
	referred map[referral]*check
}

// referral is all that the result of a reference depends on, at one place.
type referral struct {
	target         *node
	scope          *scope
	tellsEvaluated bool
}

// scope is the specification's dynamic scope, innermost first. It has only the resources that a dynamic reference may choose.
type scope struct {
	resource *resource
	outer    *scope
}

func (s *scope) with(r *resource) *scope {
	for entered := s; entered != nil; entered = entered.outer {
		if entered.resource == r {
			return s
		}
	}
	if len(r.dynamicAnchors) == 0 && r.root.keywords["$recursiveAnchor"] != true {
		return s
	}
	return &scope{r, s}
}

func (p *place) of(name string, part any) *place {
	if known := p.parts[name]; known != nil {
		return known
	}
	inside := &place{parent: p, name: name}
	if kind := typeOf(part); kind == "object" || kind == "array" {
		put(&p.parts, name, inside)
	}
	return inside
}

// put makes the map at its first use, since most places need none.
func put[K comparable, V any](m *map[K]V, key K, value V) {
	if *m == nil {
		*m = map[K]V{}
	}
	(*m)[key] = value
}

func (p *place) pointer() string {
	var tokens []string
	for ; p.parent != nil; p = p.parent {
		tokens = append(tokens, "/"+pointerEscapes.Replace(p.name))
	}
	slices.Reverse(tokens)
	return strings.Join(tokens, "")
}

// check is one schema as it is applied to one part of a value.
type check struct {
	*node
	// outer is the check that led here.
	outer   *check
	scope   *scope
	subject any
	place   *place
	skipped map[string]bool
	// unjudged is shared by all the checks of one value. It is why that cannot be judged, or "".
	unjudged *string

	// reasons are the rules of its own that are broken, and causes the failed checks that make it fail too.
	reasons []string
	causes  []*check
	// evaluated has the properties or indexes that a keyword has dealt with. It is nil if no unevaluated keyword will ask.
	evaluated map[string]bool
}

func (c *check) fail(format string, args ...any) {
	c.reasons = append(c.reasons, fmt.Sprintf(format, args...))
}

func (c *check) passed() bool { return len(c.reasons) == 0 && len(c.causes) == 0 }

// tell reports each reason of the check and of its causes, once.
func (c *check) tell(told map[*check]bool, report func(at *place, reason string)) {
	if told[c] {
		return
	}
	told[c] = true
	for _, reason := range c.reasons {
		report(c.place, reason)
	}
	for _, cause := range c.causes {
		cause.tell(told, report)
	}
}

// apply checks a part of the value against a schema, and leaves it to the caller what follows from that.
func (c *check) apply(schema *node, subject any, at *place) *check {
	inner := &check{node: schema, outer: c, scope: c.scope.with(schema.resource), subject: subject, place: at, skipped: c.skipped, unjudged: c.unjudged}
	asks := schema.one["unevaluatedProperties"] != nil || schema.one["unevaluatedItems"] != nil
	if asks || at == c.place && c.evaluated != nil {
		inner.evaluated = map[string]bool{}
	}
	if len(c.skipped) == 0 || !c.skipped[at.pointer()] {
		inner.run()
	}
	return inner
}

// try applies another schema to the same subject. What that evaluated counts here only if it passed.
func (c *check) try(schema *node) *check {
	return c.adopt(c.apply(schema, c.subject, c.place))
}

func (c *check) adopt(inner *check) *check {
	if inner.passed() && c.evaluated != nil {
		maps.Copy(c.evaluated, inner.evaluated)
	}
	return inner
}

// require makes the check fail if another has.
func (c *check) require(inner *check) {
	if !inner.passed() {
		c.causes = append(c.causes, inner)
	}
}

// requireOf applies a schema that must pass to a property or an item.
func (c *check) requireOf(name string, part any, schema *node) {
	c.require(c.apply(schema, part, c.place.of(name, part)))
	c.markEvaluated(name)
}

// follow is try for the target of a reference, which may have been checked here already.
func (c *check) follow(target *node) *check {
	key := referral{target, c.scope, c.evaluated != nil}
	inner := c.place.referred[key]
	if inner == nil {
		inner = c.apply(target, c.subject, c.place)
		put(&c.place.referred, key, inner)
	}
	return c.adopt(inner)
}

func (c *check) markEvaluated(name string) {
	if c.evaluated != nil {
		c.evaluated[name] = true
	}
}

func (c *check) run() {
	// A value of the wrong kind breaks many rules, of which only the first is worth telling.
	if reason := c.misfit(); reason != "" {
		c.fail("%s", reason)
		return
	}
	for _, keyword := range referenceKeywords {
		if c.one[keyword] != nil {
			c.require(c.follow(c.referent(keyword)))
		}
	}
	c.checkCombinations()
	// These come last, since they end with the unevaluated keywords.
	switch subject := c.subject.(type) {
	case map[string]any:
		c.checkObject(subject)
	case []any:
		c.checkArray(subject)
	case string:
		c.checkString(subject)
	case json.Number:
		c.checkNumber(subject)
	}
}

func (c *check) misfit() string {
	if c.value == false {
		return "false schema"
	}
	for outer := c.outer; outer != nil && outer.place == c.place; outer = outer.outer {
		if outer.node == c.node {
			return "the references of " + lastPart(c.location()) + " form a cycle"
		}
	}
	if types, has := c.keywords["type"]; has && !hasType(c.subject, types) {
		return fmt.Sprintf("got %s, want %s", typeOf(c.subject), describeTypes(types))
	}
	if allowed := c.allowed["const"]; allowed != nil && !allowed[fingerprint(c.subject)] {
		return describeChoice("const", []any{c.keywords["const"]})
	}
	if allowed := c.allowed["enum"]; allowed != nil && !allowed[fingerprint(c.subject)] {
		return describeChoice("enum", c.keywords["enum"].([]any))
	}
	format, _ := c.keywords["format"].(string)
	if text, isText := c.subject.(string); isText {
		if err := checkFormat(format, text); err != nil {
			return fmt.Sprintf("%s is not valid %s: %v", quote(text), format, err)
		}
	}
	return ""
}

// referent returns the schema that a reference leads to. For a dynamic one, that is the outermost with the same anchor.
func (c *check) referent(keyword string) *node {
	target := c.one[keyword]
	if keyword == "$ref" {
		return target
	}
	_, anchor, _ := strings.Cut(c.keywords[keyword].(string), "#")
	anchoredIn := func(r *resource) *node {
		if keyword == "$dynamicRef" {
			return r.dynamicAnchors[anchor]
		}
		if r.root.keywords["$recursiveAnchor"] == true {
			return r.root
		}
		return nil
	}
	if anchoredIn(target.resource) != target {
		return target
	}
	for scope := c.scope; scope != nil; scope = scope.outer {
		if anchored := anchoredIn(scope.resource); anchored != nil {
			target = anchored
		}
	}
	return target
}

func (c *check) checkCombinations() {
	for _, schema := range c.list["allOf"] {
		c.require(c.try(schema))
	}
	if c.evaluated == nil {
		c.matchAmong(c.list["anyOf"], 1)
	} else {
		c.matchAmong(c.list["anyOf"], len(c.list["anyOf"]))
	}
	if matched := c.matchAmong(c.list["oneOf"], 2); len(matched) > 1 {
		c.fail("'oneOf' failed, subschemas %d, %d matched", matched[0], matched[1])
	}
	if schema := c.one["not"]; schema != nil && c.try(schema).passed() {
		c.fail("'not' failed")
	}
	if condition := c.one["if"]; condition != nil {
		branch := c.one["else"]
		if c.try(condition).passed() {
			branch = c.one["then"]
		}
		if branch != nil {
			c.require(c.try(branch))
		}
	}
}

// matchAmong returns the indexes of the alternatives that pass, until it has enough. If none does, it tells why for each.
func (c *check) matchAmong(alternatives []*node, enough int) (matched []int) {
	var failed []*check
	for i := 0; i < len(alternatives) && len(matched) < enough; i++ {
		if tried := c.try(alternatives[i]); tried.passed() {
			matched = append(matched, i)
		} else {
			failed = append(failed, tried)
		}
	}
	if len(matched) == 0 {
		c.causes = append(c.causes, failed...)
	}
	return matched
}
