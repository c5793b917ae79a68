package schema

import (
	"encoding/json"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

// checkCount holds a count to the pair of keywords that limit it.
func (c *check) checkCount(count int, least, most string) {
	if c.compareCount(count, least) < 0 {
		c.fail("%s: got %d, want %v", least, count, c.keywords[least])
	}
	if c.compareCount(count, most) > 0 {
		c.fail("%s: got %d, want %v", most, count, c.keywords[most])
	}
}

// compareCount returns 0 if the schema lacks the keyword.
func (c *check) compareCount(count int, keyword string) int {
	if limit := c.numbers[keyword]; limit != nil {
		return big.NewRat(int64(count), 1).Cmp(limit)
	}
	return 0
}

func (c *check) checkString(text string) {
	c.checkCount(utf8.RuneCountInString(text), "minLength", "maxLength")
	if pattern, has := c.keywords["pattern"].(string); has && !c.matches(pattern, text) {
		c.fail("%s does not match pattern %s", quote(text), quote(pattern))
	}
}

var numberRules = []struct {
	keyword string
	holds   func(number, limit *big.Rat) bool
}{
	{"minimum", func(number, limit *big.Rat) bool { return number.Cmp(limit) >= 0 }},
	{"maximum", func(number, limit *big.Rat) bool { return number.Cmp(limit) <= 0 }},
	{"exclusiveMinimum", func(number, limit *big.Rat) bool { return number.Cmp(limit) > 0 }},
	{"exclusiveMaximum", func(number, limit *big.Rat) bool { return number.Cmp(limit) < 0 }},
	{"multipleOf", func(number, limit *big.Rat) bool { return limit.Sign() != 0 && new(big.Rat).Quo(number, limit).IsInt() }},
}

func (c *check) checkNumber(written json.Number) {
	for _, rule := range numberRules {
		limit := c.numbers[rule.keyword]
		if limit == nil {
			continue
		}
		if number := exact(written); number == nil {
			c.fail("%s: the exponent of %s is too large to compare", rule.keyword, written)
		} else if !rule.holds(number, limit) {
			c.fail("%s: got %s, want %v", rule.keyword, written, c.keywords[rule.keyword])
		}
	}
}

func (c *check) checkObject(object map[string]any) {
	c.checkCount(len(object), "minProperties", "maxProperties")
	if missing := missingFrom(object, c.keywords["required"]); len(missing) == 1 {
		c.fail("missing property %s", quoteAll(missing))
	} else if len(missing) > 1 {
		c.fail("missing properties %s", quoteAll(missing))
	}
	c.checkDependencies(object)
	c.checkPropertyNames(object)
	c.checkProperties(object)
	if schema := c.one["unevaluatedProperties"]; schema != nil {
		for name, value := range object {
			if !c.evaluated[name] {
				c.requireOf(name, value, schema)
			}
		}
	}
}

// missingFrom returns those of a list of names that an object lacks.
func missingFrom(object map[string]any, names any) []string {
	return slices.DeleteFunc(texts(names), func(name string) bool {
		_, has := object[name]
		return has
	})
}

func (c *check) checkDependencies(object map[string]any) {
	for _, keyword := range []string{"dependencies", "dependentRequired", "dependentSchemas"} {
		dependencies, _ := c.keywords[keyword].(map[string]any)
		for name, needed := range dependencies {
			if _, has := object[name]; !has {
				continue
			}
			if schema := c.named[keyword][name]; schema != nil {
				c.require(c.try(schema))
			}
			if missing := missingFrom(object, needed); len(missing) > 0 {
				c.fail("properties %s required, if %s exists", quoteAll(missing), quote(name))
			}
		}
	}
}

func (c *check) checkPropertyNames(object map[string]any) {
	schema := c.one["propertyNames"]
	if schema == nil {
		return
	}
	for name := range object {
		c.apply(schema, name, &place{parent: c.place, name: name}).tell(map[*check]bool{}, func(_ *place, reason string) {
			c.fail("the property name %s: %s", quote(name), reason)
		})
	}
}

func (c *check) checkProperties(object map[string]any) {
	additional := c.one["additionalProperties"]
	var refused []string
	for name, value := range object {
		schema, described := c.named["properties"][name]
		if described {
			c.requireOf(name, value, schema)
		}
		for pattern, schema := range c.named["patternProperties"] {
			if c.matches(pattern, name) {
				described = true
				c.requireOf(name, value, schema)
			}
		}
		switch {
		case described || additional == nil:
		case additional.value == false:
			refused = append(refused, name)
			c.markEvaluated(name)
		default:
			c.requireOf(name, value, additional)
		}
	}
	if len(refused) > 0 {
		slices.Sort(refused)
		c.fail("additional properties %s not allowed", quoteAll(refused))
	}
}

func (c *check) checkArray(array []any) {
	c.checkCount(len(array), "minItems", "maxItems")
	if c.keywords["uniqueItems"] == true {
		c.checkUnique(array)
	}
	c.checkItems(array)
	c.checkContains(array)
	if schema := c.one["unevaluatedItems"]; schema != nil {
		for i, item := range array {
			if index := strconv.Itoa(i); !c.evaluated[index] {
				c.requireOf(index, item, schema)
			}
		}
	}
}

func (c *check) checkUnique(array []any) {
	seenAt := map[string]int{}
	for i, item := range array {
		key := fingerprint(item)
		if first, seen := seenAt[key]; seen {
			c.fail("items at %d and %d are equal", first, i)
			return
		}
		seenAt[key] = i
	}
}

func (c *check) checkItems(array []any) {
	first, rest := c.list["prefixItems"], c.one["items"]
	// Before 2020-12, the schemas of the first items were a list in items.
	if listed := c.list["items"]; listed != nil {
		first, rest = listed, c.one["additionalItems"]
		if extra := len(array) - len(first); extra > 0 && rest != nil && rest.value == false {
			c.fail("last %d additionalItem(s) not allowed", extra)
			rest = nil
		}
	}
	for i, item := range array {
		if i < len(first) {
			c.requireOf(strconv.Itoa(i), item, first[i])
		} else if rest != nil {
			c.requireOf(strconv.Itoa(i), item, rest)
		}
	}
}

func (c *check) checkContains(array []any) {
	schema := c.one["contains"]
	if schema == nil {
		return
	}
	var matched []string
	var failed []*check
	for i, item := range array {
		index := strconv.Itoa(i)
		if tried := c.apply(schema, item, c.place.of(index, item)); !tried.passed() {
			failed = append(failed, tried)
			continue
		}
		matched = append(matched, index)
		if c.resource.dialect.draft >= draft2020 {
			c.markEvaluated(index)
		}
	}
	needsOne := c.numbers["minContains"] == nil
	tooFew := needsOne && len(matched) == 0 || c.compareCount(len(matched), "minContains") < 0
	switch {
	case tooFew && len(failed) > 0:
		c.causes = append(c.causes, failed...)
	case tooFew && needsOne:
		c.fail("no items match contains schema")
	case tooFew:
		c.fail("minContains: got %d matching items, want %v", len(matched), c.keywords["minContains"])
	}
	if c.compareCount(len(matched), "maxContains") > 0 {
		c.fail("maxContains: got matching items at %s, want at most %v", strings.Join(matched, ", "), c.keywords["maxContains"])
	}
}
