package drill

import "strings"

// header is a name with two values: the message may have the first, and never has the second.
type header struct{ name, value, other string }

func (h header) equal() string   { return h.name + "=" + h.value }
func (h header) unequal() string { return h.name + "=" + h.other }

// headerChoices has no name, such as type, that a SEND would make a property, which a headers exchange does not see.
var headerChoices = []header{{"format", "pdf", "zip"}, {"lang", "en", "de"}, {"size", "big", "tiny"}, {"paid", "yes", "no"}}

// headers makes a message with two headers, and three bindings that each turn on another rule.
func (m *maker) headers() {
	m.Exchange = "docs"
	m.step("exchange declare docs headers")
	all := shuffled(m, headerChoices)
	for i, h := range all {
		if m.oneIn(2) {
			all[i].value, all[i].other = h.other, h.value
		}
	}
	first, second, absent := all[0], all[1], all[2]
	m.Headers = shuffled(m, []string{first.name + ":" + first.value, second.name + ":" + second.value})

	const matchAll, matchAny = "x-match=all", "x-match=any"
	capitals := first.name + "=" + strings.ToUpper(first.value)
	bindings := shuffled(m, [][]string{
		{matchAll, first.equal(), second.equal()},
		{matchAll, second.equal()}, // A further header does no harm.
		{matchAll, first.equal(), absent.equal()},
		{matchAll, first.unequal(), second.equal()},
		{matchAny, first.equal(), absent.equal()},
		{matchAny, first.unequal(), second.equal()},
		{matchAny, second.unequal(), absent.equal()},
		{matchAny, capitals, second.unequal()},
		{first.equal(), second.unequal()}, // The default is all.
		{pick(m, matchAll, matchAny)},     // All of nothing is true, and any of nothing is false.
	})
	for i, queue := range m.queues(3) {
		m.step("bind docs", queue, strings.Join(bindings[i], " "))
	}
}
