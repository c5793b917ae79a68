package lint

import (
	"strings"

	"stompsh/gateway/broker"
	"stompsh/gateway/lazy"
	"stompsh/shell/internal/output/finding"
	"stompsh/shell/internal/output/render"
)

func (c *checker) checkExchanges() {
	for _, x := range c.Exchanges {
		alternate, hasAlternate := c.AlternateOf(x.Name)
		// A policy for all exchanges also fits the built-in ones, which would only repeat the finding.
		if x.BuiltIn() && len(c.BindingsFrom(x.Name)) == 0 {
			continue
		}
		if hasAlternate && c.Exchange(alternate) == nil {
			c.find(finding.MissingAlternateExchange, "exchange "+x.Name,
				"its alternate exchange %s does not exist, so what no binding matches is dropped%s", alternate, c.missingHint(alternate))
		}
		if !hasAlternate && len(c.BindingsFrom(x.Name)) == 0 {
			c.find(finding.UnboundExchange, "exchange "+x.Name, "it has no binding, so all that is published to it is dropped; bind a queue, or delete it")
		}
	}
}

func (c *checker) checkBinding(b broker.Binding) {
	if code, text := KeyMistake(c.TypeOf(b.Source), b.Key); code != "" {
		c.find(code, "binding "+render.Arrow(b), "%s", text)
	}
}

// KeyMistake describes a binding key that does not mean what it seems to, or returns "".
func KeyMistake(kind broker.ExchangeType, key string) (_ finding.Code, text string) {
	if !strings.ContainsAny(key, "*#>") {
		return "", ""
	}
	for word := range strings.SplitSeq(key, ".") {
		isWildcard := word == "*" || word == "#"
		switch {
		case kind == broker.Direct && isWildcard:
			return finding.WildcardOnDirect, "a direct exchange has no wildcards, so " + key +
				" matches only that very key; use a topic exchange, or bind each key"
		case kind == broker.Topic && word == ">":
			return finding.BadWildcard, "> is ActiveMQ's wildcard, and a plain word here; write #"
		case kind == broker.Topic && !isWildcard && strings.ContainsAny(word, "*#"):
			return finding.BadWildcard, "a wildcard must be a whole word, so " + word + " matches only that very word; write " + separateWildcards(key)
		}
	}
	return "", ""
}

var wildcardsOrText = lazy.Regexp(`[*#]+|[^*#]+`)

// separateWildcards returns a key in which each wildcard that was part of a word has become a # of its own.
func separateWildcards(key string) string {
	words := strings.Split(key, ".")
	for i, word := range words {
		if word == "*" {
			continue
		}
		parts := wildcardsOrText().FindAllString(word, -1)
		for n, part := range parts {
			if strings.ContainsAny(part, "*#") {
				parts[n] = "#"
			}
		}
		words[i] = strings.Join(parts, ".")
	}
	return strings.Join(words, ".")
}
