package render

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/fatih/color"
	"github.com/mattn/go-runewidth"

	"stompsh/shell/internal/output/event"
	"stompsh/shell/internal/text/wording"
)

// This file has the one-line form of a message.

// arrival is the parts of that line, each safe to print and not yet coloured.
type arrival struct {
	time, number, who, address, body string
	isJSON                           bool
	// shorter holds the address with ever less of its start. pattern ends it, and each of those.
	shorter []string
	pattern string
	// remarks say what has happened to the message, and matter more than its headers.
	remarks, headers []string
}

func (s style) arrival(m event.Message, body []byte, remarks []string) string {
	a := arrival{number: fmt.Sprint("#", m.N), who: receiverOf(m), address: addressOf(m)}
	most, mostValue, mostHeaders := lineBody, lineValue, lineHeaders
	if s.uncut {
		most, mostValue, mostHeaders = math.MaxInt, math.MaxInt, math.MaxInt
	}
	if m.Part != nil {
		body = partText(m.Part)
		most = max(most, len(body))
	} else {
		a.remarks = slices.Concat(remarks, pastOf(m))
		a.headers = notableHeaders(m, mostValue)
	}
	size := len(body)
	if s.columns != nil {
		body, a.isJSON = compactJSON(body)
	}
	if width := s.width(); s.fitsMessages && width > 0 {
		if !m.Arrived.IsZero() {
			a.time = m.Arrived.Format(time.TimeOnly)
		}
		a.shorter, a.pattern = shorterAddresses(m), patternOf(m)
		const bytesPerCell = 4
		a.body = Preview(body, max(lineBody, bytesPerCell*width))
		// Some terminals start a new line as soon as the last column is written.
		return s.fitArrival(a, width-1)
	}
	a.body = Preview(body, most)
	tail := ""
	if a.isJSON && len(body) > most {
		a.body = a.body[:strings.LastIndex(a.body, "…")]
		tail = fmt.Sprintf("… (%d bytes)", size)
	}
	return s.paintArrival(a) + tail + s.bracketed(Safe(wording.Fold(slices.Concat(a.remarks, a.headers), mostHeaders)))
}

// paintArrival returns the line up to the end of its body.
func (s style) paintArrival(a arrival) string {
	line := s.paint(color.Bold, a.number) + " " + s.paint(color.FgCyan, a.who) + "  " + a.address + "  "
	if a.time != "" {
		line = s.paint(color.Faint, a.time) + " " + line
	}
	if a.isJSON {
		return line + s.paintJSON(a.body)
	}
	return line + a.body
}

func (s style) bracketed(extras string) string {
	if extras == "" {
		return ""
	}
	return "  " + s.paint(color.Faint, "["+extras+"]")
}

// brackets is the width that bracketed adds.
const brackets = len("  []")

// fitArrival cuts a line to a width. The address's prefix and exchange give way first, then the headers,
// and then whatever has more than its share.
func (s style) fitArrival(a arrival, width int) string {
	cells := runewidth.StringWidth
	room := width - cells(style{}.paintArrival(arrival{time: a.time, number: a.number}))
	const leastRoom = 16
	if room < leastRoom {
		return runewidth.Truncate(a.number+" "+a.body, max(1, width), "…")
	}
	remarks := Safe(strings.Join(a.remarks, ", "))
	extras := Safe(strings.Join(slices.Concat(a.remarks, a.headers), ", "))
	for _, a.address = range append([]string{a.address}, a.shorter...) {
		if cells(a.who)+cells(a.address)+cells(a.body)+cells(style{}.bracketed(extras)) <= room {
			return s.paintArrival(a) + s.bracketed(extras)
		}
	}

	reserved := 0
	switch {
	case remarks != "":
		reserved = brackets + min(cells(remarks+wording.If(a.headers != nil, ", …")), room/4)
	case extras != "":
		reserved = brackets + cells("…")
	}
	forLabels := max((room-reserved)/2, room-reserved-cells(a.body))
	a.who = runewidth.Truncate(a.who, max(forLabels*2/5, forLabels-cells(a.address)), "…")
	const leastBody = 4
	a.address = cutAddress(a.address, a.pattern, forLabels-cells(a.who), room-reserved-cells(a.who)-leastBody)
	room -= cells(a.who) + cells(a.address)

	if remarks == "" && cells(a.body) > room {
		extras, reserved = "", 0 // The body's own mark says that there is more.
	}
	a.body = runewidth.Truncate(a.body, room-reserved, "…")
	if extras != "" {
		extras = Safe(strings.Join(slices.Concat(a.remarks, routineLast(a.headers)), ", "))
		extras = runewidth.Truncate(extras, room-cells(a.body)-brackets, "…")
	}
	return s.paintArrival(a) + s.bracketed(extras)
}

// usualHeaders are on most messages, and tell one from another least.
var usualHeaders = []string{"content-type", "content-encoding", "persistent", "priority", "timestamp", "expires"}

func routineLast(headers []string) []string {
	var telling, usual []string
	for _, header := range headers {
		if name, _, _ := strings.Cut(header, ":"); slices.Contains(usualHeaders, name) {
			usual = append(usual, header)
		} else {
			telling = append(telling, header)
		}
	}
	return append(telling, usual...)
}
