package render

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/fatih/color"

	"stompsh/gateway/broker"
	"stompsh/shell/internal/output/event"
	"stompsh/shell/internal/output/finding"
	"stompsh/shell/internal/text/wording"
)

func (s style) frame(f event.Frame) string {
	arrow := " → "
	if f.Direction == "to_client" {
		arrow = " ← "
	}
	words := []string{s.paint(color.FgCyan, Safe(f.Client)) + arrow + s.paint(color.Bold, Safe(f.Name))}
	if f.Channel != 0 {
		words = append(words, fmt.Sprint("channel=", f.Channel))
	}
	for _, field := range f.Fields {
		words = append(words, Safe(field.Name)+"="+brief(fieldText(field.Value)))
	}
	isMethod := strings.Contains(f.Name, ".") || f.Name == "transfer"
	for _, h := range f.Content.Frame.Headers {
		if !isMethod || !routineHeaders[h.Name] {
			words = append(words, Safe(h.Name)+":"+brief(h.Value))
		}
	}
	switch body := f.Content.Frame.Body; {
	case len(body) < f.Size:
		words = append(words, "--", "("+wording.Count(f.Size, "byte")+", too large to keep)")
	case len(body) > 0:
		decoded, _ := f.Content.Decode() // What cannot be decoded is shown as it is.
		words = append(words, "--", Preview(decoded.Bytes, lineBody)+wording.If(decoded.From != "", " [%s]", Safe(decoded.From)))
	}
	return strings.Join(words, " ")
}

// fieldText leaves the signs of a filter's expression as they are, which JSON would escape for a web page's sake.
func fieldText(value broker.Value) string {
	text := broker.Text(value)
	if _, isTable := value.(broker.Table); isTable && strings.Contains(text, `\u00`) {
		return strings.NewReplacer(`\\`, `\\`, `\u003c`, "<", `\u003e`, ">", `\u0026`, "&").Replace(text)
	}
	return text
}

// brief shortens a header's or a field's value for a frame's line.
func brief(value string) string {
	if value == "" {
		return name(value)
	}
	return Preview([]byte(value), 2*lineValue)
}

func (s style) finding(f event.Finding) string {
	colour := color.FgYellow
	if f.Severity == finding.Error {
		colour = color.FgRed
	}
	label := s.paint(colour, string(f.Severity)+" "+string(f.Code))
	subject := f.Subject + inVhost(f.Vhost)
	return label + wording.If(f.Count > 1, " ×%v", f.Count) + ": " + Safe(subject+": "+f.Text)
}

func (s style) watched(w event.Watched) []string {
	lines := []string{fmt.Sprintf("watched %s and %s: %s",
		wording.Count(w.Connections, "connection"), wording.Count(w.Frames, "frame"), wording.Count(len(w.Findings), "finding"))}
	for _, f := range w.Findings {
		lines = append(lines, "  "+s.finding(f))
	}
	return lines
}

func clientCells(c event.Client) []cell {
	var subscriptions, published []string
	for _, sub := range c.Subscriptions {
		held := wording.If(!sub.AutoAck, ", %v%s unacked", sub.Unacked, wording.If(sub.Prefetch > 0, "/%d", sub.Prefetch))
		subscriptions = append(subscriptions, fmt.Sprintf("%s (%d received%s)", sub.Destination, sub.Received, held))
	}
	for _, p := range c.Published {
		published = append(published, fmt.Sprintf("%s ×%d", cmp.Or(p.Destination, "others"), p.Count))
	}
	return []cell{
		{"CLIENT", c.Name + wording.If(!c.Open, " (gone)")},
		{"PROTOCOL", c.Protocol},
		{"SUBSCRIPTIONS", cmp.Or(wording.Fold(subscriptions, 3), "-")},
		{"PUBLISHED", cmp.Or(wording.Fold(published, 3), "-")},
	}
}

// producerTrees draws what each watched client has published.
func producerTrees(g event.Graph) (trees []branch) {
	for _, p := range g.Producers {
		if len(trees) == 0 || trees[len(trees)-1].spans[0].text != producerLabel(p) {
			trees = append(trees, branch{spans: []span{{producerLabel(p), color.FgGreen}}})
		}
		row := branch{spans: []span{{text: name(p.Key)}, {"→ " + Safe(p.Exchange), color.Bold}}}
		if p.Exchange == "" {
			row.spans = []span{{"→ [" + Safe(p.Key) + "]", color.FgCyan}}
		}
		row.spans = append(row.spans, span{text: fmt.Sprint("×", p.Count)})
		tree := &trees[len(trees)-1]
		tree.children = append(tree.children, row)
	}
	return trees
}

func producerLabel(p event.GraphProducer) string { return Safe(p.Client) + " (producer)" }
