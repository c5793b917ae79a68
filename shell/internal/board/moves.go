package board

import (
	"encoding/json"
	"slices"
	"strings"
	"unicode/utf8"

	"stompsh/gateway/broker"
	"stompsh/gateway/journal"
	"stompsh/shell/internal/output/render"
	"stompsh/shell/internal/snapshot"
	"stompsh/shell/internal/text/secret"
)

const (
	// labelLength limits a message's label, in characters.
	labelLength = 60
	// longestSecret is how many bytes before a cut may be the start of a secret, which a masker would not know.
	longestSecret = 2 << 10
)

type move struct {
	Seq      uint64              `json:"seq"`
	At       int64               `json:"at"`
	Number   uint64              `json:"number"`
	Kind     broker.MovementKind `json:"kind"`
	Client   string              `json:"client"`
	Consumer string              `json:"consumer"`
	Queue    string              `json:"queue"`
	Reason   string              `json:"reason"`
	Queues   []string            `json:"queues"`
	Links    []link              `json:"links"`
	Exchange string              `json:"exchange"`
	Key      string              `json:"key"`
	Label    string              `json:"label"`
	Size     int                 `json:"size"`
	Times    int                 `json:"times"`
	Counts   map[string]counts   `json:"counts"`
}

type counts struct {
	Ready   int `json:"ready"`
	Unacked int `json:"unacked"`
}

// moveOf returns a movement as the page gets it, without its secrets.
func moveOf(m broker.Movement, secrets *secret.Masker) move {
	shown := move{
		Seq:      m.Seq,
		At:       m.At.UnixMilli(),
		Number:   m.Number,
		Kind:     m.Kind,
		Client:   secrets.Text(snapshot.ClientName(m.Client)),
		Consumer: secrets.Text(m.Consumer),
		Queue:    secrets.Text(m.Queue),
		Reason:   secrets.Text(m.Reason),
		Queues:   []string{},
		Links:    secret.Without(secrets, linksOf(m.Path)),
		Exchange: secrets.Text(m.Exchange),
		Key:      secrets.Text(m.Key),
		Label:    labelOf(m.Message, secrets),
		Size:     m.Size,
		Times:    m.Times,
		Counts:   make(map[string]counts, len(m.Counts)),
	}
	if m.Path != nil {
		shown.Queues = append(shown.Queues, secret.Without(secrets, m.Path.Queues)...)
	}
	for _, c := range m.Counts {
		shown.Counts[secrets.Text(c.Queue)] = counts{c.Ready, c.Unacked}
	}
	return shown
}

func linksOf(path *broker.Path) []link {
	links := []link{}
	if path == nil {
		return links
	}
	for _, leg := range path.Legs {
		if leg.IsAlternate {
			links = append(links, alternateLink(leg.Source, leg.Destination))
		} else {
			links = append(links, linkOf(leg.Binding))
		}
	}
	return links
}

// labelOf returns the start of a body, or the key if the body is empty or is no text. It masks before it cuts.
func labelOf(m *broker.Message, secrets *secret.Masker) string {
	start := string(withoutSplitCharacter(m.Body[:min(len(m.Body), longestSecret+utf8.UTFMax*labelLength)]))
	if start == "" || !utf8.ValidString(start) || strings.ContainsRune(start, 0) {
		start = m.RoutingKey
	}
	start = secrets.Text(start)
	characters := 0
	for at := range start {
		if characters++; characters > labelLength {
			return render.Safe(start[:at]) + "…"
		}
	}
	return render.Safe(start)
}

// withoutSplitCharacter mends the end of a text that has been cut, which would otherwise be taken for binary.
func withoutSplitCharacter(text []byte) []byte {
	for end := len(text) - 1; end >= max(0, len(text)-utf8.UTFMax); end-- {
		if utf8.RuneStart(text[end]) {
			if !utf8.FullRune(text[end:]) {
				return text[:end]
			}
			break
		}
	}
	return text
}

// pathOn works out where a message goes on a live broker, which does not tell.
func pathOn(v *snapshot.Vhost, m *broker.Message) *broker.Path {
	route, _ := v.Route(m) // Without one, the dot ends at its exchange.
	path := &broker.Path{Queues: route.Queues[:min(len(route.Queues), journal.MaxRoute)]}
	for hop := range route.Hops() {
		for _, edge := range hop.Matched {
			path.Legs = append(path.Legs, broker.Leg{Binding: edge.Binding})
		}
		if a := hop.Alternate; a != nil && a.Why == "" {
			ends := broker.Binding{Source: hop.Exchange, To: broker.KindExchange, Destination: a.Destination}
			path.Legs = append(path.Legs, broker.Leg{Binding: ends, IsAlternate: true})
		}
	}
	path.Legs = path.Legs[:min(len(path.Legs), journal.MaxRoute)]
	return path
}

// cachedMoveBytes limits a moveCache. It holds a whole first answer, since a class opens its pages together.
const cachedMoveBytes = maxAnswerBytes + 512<<10

// moveCache holds the newest moves as JSON, so that many viewers cost little more than one.
type moveCache struct {
	// first is the Seq of moves[0].
	first uint64
	moves []json.RawMessage
	bytes int
}

// between returns the moves that follow one Seq, up to another, as far as it has them all.
func (c *moveCache) between(after, last uint64) []json.RawMessage {
	next := c.first + uint64(len(c.moves))
	if after+1 < c.first || after+1 >= next || after >= last {
		return nil
	}
	return slices.Clone(c.moves[after+1-c.first : min(last+1, next)-c.first])
}

func (c *moveCache) put(seq uint64, encoded json.RawMessage) {
	switch next := c.first + uint64(len(c.moves)); {
	case seq < next:
		return
	case seq > next:
		*c = moveCache{first: seq}
	}
	c.moves = append(c.moves, encoded)
	for c.bytes += len(encoded); c.bytes > cachedMoveBytes; {
		c.forgetUpTo(c.first)
	}
}

func (c *moveCache) forgetUpTo(seq uint64) {
	for ; c.first <= seq && len(c.moves) > 0; c.first++ {
		c.bytes -= len(c.moves[0])
		c.moves[0] = nil
		c.moves = c.moves[1:]
	}
}
