package board

import (
	"encoding/json"
	"slices"

	"stompsh/gateway/broker"
	"stompsh/shell/internal/output/render"
	"stompsh/shell/internal/snapshot"
)

// Limits on what is shown of one movement. The sizes are in bytes.
const (
	shownBody    = 2 << 10
	shownHeaders = 32 << 10
	// shownRoute limits its queues, and its bindings.
	shownRoute = 200
	// maxMoveBytes limits its JSON. Only very long names go beyond it, and the movement is then left out.
	maxMoveBytes = 128 << 10
)

// Limits on a history, and so on the moves in one answer.
const (
	keptMoves     = 300
	keptMoveBytes = 512 << 10
)

type move struct {
	Number   uint64              `json:"number"`
	Kind     broker.MovementKind `json:"kind"`
	Client   string              `json:"client"`
	Consumer string              `json:"consumer"`
	Queue    string              `json:"queue"`
	Reason   string              `json:"reason"`
	Queues   []string            `json:"queues"`
	// Links have no labels, since a dot needs only their ends.
	Links []link `json:"links"`
	message
	Size int `json:"size"`
}

// message is also what the page sends, to have it explained or published.
type message struct {
	Exchange string       `json:"exchange"`
	Key      string       `json:"key"`
	Headers  broker.Table `json:"headers"`
	Body     string       `json:"body"`
}

func moveOf(m broker.Movement) move {
	shown := move{
		Number:   m.Number,
		Kind:     m.Kind,
		Client:   snapshot.ClientName(m.Client),
		Consumer: m.Consumer,
		Queue:    m.Queue,
		Reason:   m.Reason,
		Queues:   append([]string{}, m.Queues[:min(len(m.Queues), shownRoute)]...),
		Links:    []link{},
		message:  messageOf(m.Message),
		Size:     m.Size,
	}
	for _, b := range m.Bindings[:min(len(m.Bindings), shownRoute)] {
		shown.Links = append(shown.Links, unlabelledLinkOf(b))
	}
	return shown
}

// headersLeftOut names the one header that stands for those of a message which has too many to show.
const headersLeftOut = "(headers)"

func messageOf(m *broker.Message) message {
	headers := broker.Table{{Name: headersLeftOut, Value: broker.String("too large to show")}}
	if len(broker.Text(m.Headers)) <= shownHeaders {
		headers = m.Headers
	}
	return message{Exchange: m.Exchange, Key: m.RoutingKey, Headers: headers, Body: render.Preview(m.Body, shownBody)}
}

// history holds the latest moves as JSON, oldest first. Moves are numbered from 1.
type history struct {
	moves []json.RawMessage
	bytes int
	// last is the number of the newest.
	last int
}

// add keeps a move, and drops the oldest to make room. It returns false if the move is too large to keep.
func (h *history) add(m move) bool {
	encoded, _ := json.Marshal(m) // A table always marshals, and the rest is text and whole numbers.
	if len(encoded) > maxMoveBytes {
		return false
	}
	h.moves = append(h.moves, encoded)
	h.bytes += len(encoded)
	h.last++
	for len(h.moves) > keptMoves || h.bytes > keptMoveBytes {
		h.bytes -= len(h.moves[0])
		h.moves[0] = nil
		h.moves = h.moves[1:]
	}
	return true
}

// after returns the moves whose numbers are above n. complete is false if some of them have been dropped.
func (h *history) after(n int) (moves []json.RawMessage, complete bool) {
	wanted := max(0, h.last-max(0, n))
	first := max(0, len(h.moves)-wanted)
	return slices.Clone(h.moves[first:]), wanted <= len(h.moves)
}
