package filter

import (
	"slices"
	"time"
	"unicode/utf8"

	"stompsh/gateway/broker"
)

// SQL is a parsed expression. It implements broker.Filter.
type SQL struct {
	root term
	size int
}

// ParseSQL reads an expression in RabbitMQ's grammar. The error is a *SyntaxError.
func ParseSQL(source string) (*SQL, error) {
	tokens, err := tokenize(source)
	if err != nil {
		return nil, err
	}
	p := parser{source: source, tokens: tokens, size: 2*len(source) + 2*partSize*len(tokens)}
	root := p.disjunction()
	if p.tokens[0].kind != endToken {
		p.expected("an operator, AND or OR")
	}
	if p.err != nil {
		return nil, p.err
	}
	return &SQL{root, p.size}, nil
}

// Passes reports whether the expression is true of a message. One that is unknown is not.
func (s *SQL) Passes(m *broker.Message, now time.Time) bool {
	return s.root(readMessage(m, now)) == true
}

// Size is about the memory that the expression takes.
func (s *SQL) Size() int { return s.size }

// parser has a method for each level of the grammar. After an error it sees only the end, so that every level returns.
type parser struct {
	source string
	// tokens are those yet to be read. The endToken always stays.
	tokens []token
	size   int
	err    *SyntaxError
}

func (p *parser) fail(at token, format string, args ...any) {
	if p.err == nil {
		p.err = errorAt(p.source, at.offset, format, args...)
	}
	p.tokens = p.tokens[len(p.tokens)-1:]
}

func (p *parser) expected(what string) {
	found := p.tokens[0].text
	switch p.tokens[0].kind {
	case endToken:
		found = "the end"
	case stringToken:
		found = "a string"
	}
	p.fail(p.tokens[0], "expected %s, but found %s", what, found)
}

func (p *parser) next() token {
	t := p.tokens[0]
	if t.kind != endToken {
		p.tokens = p.tokens[1:]
	}
	return t
}

// take reads the next token if it is one of the signs, and returns that, or else "".
func (p *parser) take(signs ...string) string {
	if !slices.Contains(signs, p.tokens[0].text) {
		return ""
	}
	return p.next().text
}

func (p *parser) require(sign string) {
	if p.take(sign) == "" {
		p.expected(sign)
	}
}

// chain reads operands with operators between them, which bind to the left.
func (p *parser) chain(operand func() term, join func(operator string, left, right term) term, operators ...string) term {
	left := operand()
	for {
		operator := p.take(operators...)
		if operator == "" {
			return left
		}
		left = join(operator, left, operand())
	}
}

func (p *parser) disjunction() term { return p.chain(p.conjunction, junction, "OR") }

func (p *parser) conjunction() term { return p.chain(p.condition, junction, "AND") }

func (p *parser) condition() term {
	if p.take("NOT") != "" {
		return negation(p.condition())
	}
	if p.tokens[0].kind == nameToken && p.tokens[1].text == "IS" {
		return p.nullTest()
	}
	left := p.sum()
	if operator := p.take("=", "<>", "!=", "<", "<=", ">", ">="); operator != "" {
		right := p.sum()
		return func(m *message) value { return compare(operator, left(m), right(m)) }
	}
	switch p.tokens[0].text {
	case "IS":
		p.fail(p.tokens[0], "IS can follow only a name")
	case "LIKE", "IN":
		return p.likeOrIn(left)
	case "NOT":
		p.next()
		return negation(p.likeOrIn(left))
	}
	return left
}

func (p *parser) nullTest() term {
	name := p.next()
	p.require("IS")
	wantsNull := p.take("NOT") == ""
	p.require("NULL")
	return func(m *message) value { return (name.read(m) == nil) == wantsNull }
}

func (p *parser) likeOrIn(operand term) term {
	switch p.take("LIKE", "IN") {
	case "LIKE":
		return p.like(operand)
	case "IN":
		p.require("(")
		items := []term{p.sum()}
		for p.take(",") != "" {
			items = append(items, p.sum())
		}
		p.require(")")
		return membership(operand, items)
	}
	p.expected("LIKE or IN")
	return nil
}

func (p *parser) like(operand term) term {
	pattern, text := p.quoted()
	escape := noEscape
	if p.take("ESCAPE") != "" {
		at, character := p.quoted()
		if utf8.RuneCountInString(character) != 1 {
			p.fail(at, "ESCAPE takes one character")
		}
		escape, _ = utf8.DecodeRuneInString(character)
	}
	matches, problem := compileLike(text, escape)
	if problem != "" {
		p.fail(pattern, "%s", problem)
	}
	p.size += partSize * len(text)
	return func(m *message) value {
		if subject, isText := operand(m).(string); isText {
			return matches(subject)
		}
		return nil
	}
}

func (p *parser) quoted() (t token, content string) {
	if p.tokens[0].kind != stringToken {
		p.expected("a string in quotes")
		return t, ""
	}
	t = p.next()
	return t, t.unquoted()
}

func (p *parser) sum() term { return p.chain(p.product, arithmetic, "+", "-") }

func (p *parser) product() term { return p.chain(p.signed, arithmetic, "*", "/", "%") }

func (p *parser) signed() term {
	if sign := p.take("+", "-"); sign != "" {
		return arithmetic(sign, constant(int64(0)), p.primary())
	}
	return p.primary()
}

func (p *parser) primary() term {
	switch {
	case p.tokens[0].read != nil:
		return p.next().read
	case p.take("(") != "":
		inner := p.disjunction()
		p.require(")")
		return inner
	case p.take("UTC") != "":
		p.require("(")
		p.require(")")
		return func(m *message) value { return m.now.UnixMilli() }
	case p.tokens[0].text == "NULL":
		p.fail(p.tokens[0], "NULL is no value; write IS NULL or IS NOT NULL")
	default:
		p.expected("a name or a value")
	}
	return nil
}
