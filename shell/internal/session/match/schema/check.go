package schema

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
)

var referenceKeywords = []string{"$ref", "$recursiveRef", "$dynamicRef"}

// place is where a part is in the whole value, which itself is at nil.
type place struct {
	parent *place
	name   string
}

func (p *place) pointer() string {
	var tokens []string
	for ; p != nil; p = p.parent {
		tokens = append(tokens, "/"+pointerEscapes.Replace(p.name))
	}
	slices.Reverse(tokens)
	return strings.Join(tokens, "")
}

type violation struct {
	place  *place
	reason string
}

func (v violation) String() string {
	if v.place == nil {
		return v.reason
	}
	return "at " + quote(v.place.pointer()) + ": " + v.reason
}

// check is one schema as it is applied to one part of a value.
type check struct {
	*node
	// outer is the check that led here. The chain of them is the specification's dynamic scope.
	outer   *check
	subject any
	place   *place
	skipped map[string]bool

	violations []violation
	// evaluated has the properties or indexes that a keyword has dealt with. It is nil if no unevaluated keyword will ask.
	evaluated map[string]bool
}

func (c *check) fail(format string, args ...any) {
	c.violations = append(c.violations, violation{c.place, fmt.Sprintf(format, args...)})
}

func (c *check) passed() bool { return len(c.violations) == 0 }

// apply checks a part of the value against a schema, and leaves it to the caller what follows from that.
func (c *check) apply(schema *node, subject any, at *place) *check {
	inner := &check{node: schema, outer: c, subject: subject, place: at, skipped: c.skipped}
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
	inner := c.apply(schema, c.subject, c.place)
	if inner.passed() && c.evaluated != nil {
		maps.Copy(c.evaluated, inner.evaluated)
	}
	return inner
}

// require is try for a schema that must pass, if there is one.
func (c *check) require(schema *node) {
	if schema != nil {
		c.violations = append(c.violations, c.try(schema).violations...)
	}
}

// requireOf applies a schema that must pass to a property or an item.
func (c *check) requireOf(name string, part any, schema *node) {
	c.violations = append(c.violations, c.apply(schema, part, &place{c.place, name}).violations...)
	c.markEvaluated(name)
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
		c.require(c.referent(keyword))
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
	if target == nil || keyword == "$ref" {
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
	for scope := c; scope.node != nil; scope = scope.outer {
		if anchored := anchoredIn(scope.resource); anchored != nil {
			target = anchored
		}
	}
	return target
}

func (c *check) checkCombinations() {
	for _, schema := range c.list["allOf"] {
		c.require(schema)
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
		if c.try(condition).passed() {
			c.require(c.one["then"])
		} else {
			c.require(c.one["else"])
		}
	}
}

// matchAmong returns the indexes of the alternatives that pass, until it has enough. If none does, it tells why for each.
func (c *check) matchAmong(alternatives []*node, enough int) (matched []int) {
	var violations []violation
	for i := 0; i < len(alternatives) && len(matched) < enough; i++ {
		tried := c.try(alternatives[i])
		if tried.passed() {
			matched = append(matched, i)
		}
		violations = append(violations, tried.violations...)
	}
	if len(matched) == 0 {
		c.violations = append(c.violations, violations...)
	}
	return matched
}
