package schema

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/big"
	"slices"
	"strconv"
	"strings"
)

// node is one schema, at any depth. Its maps are by keyword, and have only those that count in its dialect.
type node struct {
	resource *resource
	pointer  string
	value    any

	keywords map[string]any
	one      map[string]*node
	list     map[string][]*node
	named    map[string]map[string]*node

	// The rest is filled in by link, as are the references in one.
	linked  bool
	numbers map[string]*big.Rat
	// allowed has the fingerprints of the values of const and of enum.
	allowed map[string]map[string]bool
	// patterns is by the text of pattern, and of each name in patternProperties.
	patterns map[string]matcher
}

// object returns the schema as it was written, or nil if it is true or false.
func (n *node) object() map[string]any {
	object, _ := n.value.(map[string]any)
	return object
}

func (n *node) location() string {
	return strings.TrimSuffix(n.resource.document.location.String()+"#"+n.pointer, "#")
}

// index makes the nodes for a schema and for those inside it. Its form has not been checked yet.
func (doc *document) index(value any, pointer string, around *resource) (*node, error) {
	if known := doc.nodes[pointer]; known != nil {
		return known, nil
	}
	n := &node{
		resource: around, pointer: pointer, value: value, keywords: map[string]any{},
		one: map[string]*node{}, list: map[string][]*node{}, named: map[string]map[string]*node{},
	}
	doc.nodes[pointer] = n
	if err := doc.noteResource(n); err != nil {
		return nil, err
	}
	if err := n.noteAnchors(); err != nil {
		return nil, err
	}
	dialect := n.resource.dialect
	for _, group := range keywords {
		for keyword := range strings.FieldsSeq(group.names) {
			if value, has := n.object()[keyword]; has && dialect.draft >= group.since && dialect.uses(group.vocabulary) {
				n.keywords[keyword] = value
				if err := n.indexInside(keyword, group.holds); err != nil {
					return nil, err
				}
			}
		}
	}
	n.dropIdleKeywords()
	return n, nil
}

func (n *node) indexInside(keyword string, holds holding) (err error) {
	doc, pointer, value := n.resource.document, n.pointer+"/"+keyword, n.keywords[keyword]
	list, isList := value.([]any)
	object, _ := value.(map[string]any)
	switch {
	case holds == schemas && !isList:
		n.one[keyword], err = doc.index(value, pointer, n.resource)
	case holds == schemas:
		n.list[keyword] = make([]*node, len(list))
		for i, item := range list {
			if n.list[keyword][i], err = doc.index(item, pointer+"/"+strconv.Itoa(i), n.resource); err != nil {
				return err
			}
		}
	case holds == namedSchemas:
		n.named[keyword] = map[string]*node{}
		for name, item := range object {
			if _, isNames := item.([]any); isNames {
				continue // dependencies may list properties instead.
			}
			if n.named[keyword][name], err = doc.index(item, pointer+"/"+pointerEscapes.Replace(name), n.resource); err != nil {
				return err
			}
		}
	}
	return err
}

// dropIdleKeywords forgets those that cannot check anything here. A reference can still reach the schemas inside them.
func (n *node) dropIdleKeywords() {
	_, refers := n.keywords["$ref"]
	for keyword := range n.keywords {
		idle := false
		switch keyword {
		case "$defs", "definitions", "contentSchema":
			idle = true
		case "additionalItems":
			idle = n.list["items"] == nil
		case "then":
			idle = n.one["if"] == nil || n.one["if"].value == false
		case "else":
			idle = n.one["if"] == nil || n.one["if"].value == true
		}
		// The older drafts have a $ref stand for its whole schema. A const beside it is surely meant, and is still checked.
		replaced := refers && n.resource.dialect.draft < draft2019 && keyword != "$ref" && keyword != "const"
		if idle || replaced {
			delete(n.keywords, keyword)
			delete(n.one, keyword)
			delete(n.list, keyword)
			delete(n.named, keyword)
		}
	}
}

// noteResource gives a node a resource of its own, if it is the root or has an $id. Only there does $schema count.
func (doc *document) noteResource(n *node) error {
	dialect, err := dialectOf(n.value, n.resource.dialect)
	if err != nil {
		return err
	}
	id, _ := dialect.identifier(n.object())
	if id == "" && n.pointer != "" {
		dialect = n.resource.dialect
		if id, _ = dialect.identifier(n.object()); id == "" {
			return nil
		}
	}
	base, err := resolve(n.resource.base, id)
	if err != nil {
		return fmt.Errorf("the id of %s is no URL: %w", lastPart(doc.location.String())+"#"+n.pointer, err)
	}
	if other := doc.resources[base.String()]; other != nil {
		return fmt.Errorf("the schemas at %q and %q have the same id, %s", other.root.pointer, n.pointer, id)
	}
	n.resource = &resource{
		document: doc, base: base, dialect: dialect, root: n,
		anchors: map[string]*node{}, dynamicAnchors: map[string]*node{},
	}
	doc.resources[base.String()] = n.resource
	return nil
}

func (n *node) noteAnchors() error {
	r := n.resource
	_, anchor := r.dialect.identifier(n.object())
	if r.dialect.draft >= draft2019 {
		anchor, _ = n.object()["$anchor"].(string)
	}
	dynamic := ""
	if name, ok := n.object()["$dynamicAnchor"].(string); ok && r.dialect.draft >= draft2020 {
		dynamic = name
		r.dynamicAnchors[name] = n
	}
	for _, name := range []string{anchor, dynamic} {
		// Generators of the older drafts often write each schema's own pointer as its id.
		if name == "" || strings.HasPrefix(name, "/") {
			continue
		}
		if other := r.anchors[name]; other != nil && other != n {
			return fmt.Errorf("the schemas at %q and %q have the same anchor, %s", other.pointer, n.pointer, name)
		}
		r.anchors[name] = n
	}
	return nil
}

// link makes a schema ready for use, with all that it can lead to. So a file is read only if some value could need it.
func (docs documents) link(n *node) error {
	if n.linked {
		return nil
	}
	n.linked = true
	for _, keyword := range referenceKeywords {
		ref, refers := n.keywords[keyword].(string)
		if !refers {
			continue
		}
		target, err := resolve(n.resource.base, ref)
		if err != nil {
			return err
		}
		doc := n.resource.document
		if n.one[keyword], err = docs.find(doc.localCopy(target), doc.resources); err != nil {
			return err
		}
	}
	n.parseValues()
	if err := n.compilePatterns(); err != nil {
		return err
	}
	for _, next := range n.leadsTo() {
		if err := docs.link(next); err != nil {
			return err
		}
	}
	return nil
}

// leadsTo returns the schemas inside a node, those that it refers to, and those that a dynamic reference may choose.
func (n *node) leadsTo() []*node {
	next := slices.AppendSeq([]*node{n.resource.root}, maps.Values(n.resource.dynamicAnchors))
	next = slices.AppendSeq(next, maps.Values(n.one))
	for _, list := range n.list {
		next = append(next, list...)
	}
	for _, named := range n.named {
		next = slices.AppendSeq(next, maps.Values(named))
	}
	// Of several faults, the same one is then reported each time.
	slices.SortFunc(next, func(a, b *node) int { return strings.Compare(a.pointer, b.pointer) })
	return next
}

func (n *node) parseValues() {
	// Draft 4 makes a limit exclusive with a flag beside it.
	for limit, exclusive := range map[string]string{"minimum": "exclusiveMinimum", "maximum": "exclusiveMaximum"} {
		if n.keywords[exclusive] == true {
			n.keywords[exclusive] = n.keywords[limit]
			delete(n.keywords, limit)
		}
	}
	n.numbers = map[string]*big.Rat{}
	for keyword, value := range n.keywords {
		if number, ok := value.(json.Number); ok {
			n.numbers[keyword], _ = new(big.Rat).SetString(string(number)) // Only an exponent beyond a million fails.
		}
	}
	n.allowed = map[string]map[string]bool{}
	if value, has := n.keywords["const"]; has {
		n.allowed["const"] = map[string]bool{fingerprint(value): true}
	}
	if values, has := n.keywords["enum"].([]any); has {
		n.allowed["enum"] = map[string]bool{}
		for _, value := range values {
			n.allowed["enum"][fingerprint(value)] = true
		}
	}
}

func (n *node) compilePatterns() (err error) {
	texts := slices.Sorted(maps.Keys(n.named["patternProperties"]))
	if text, has := n.keywords["pattern"].(string); has {
		texts = append(texts, text)
	}
	n.patterns = map[string]matcher{}
	for _, text := range texts {
		if n.patterns[text], err = compilePattern(text); err != nil {
			return fmt.Errorf("in %s: %w", lastPart(n.location()), err)
		}
	}
	return nil
}
