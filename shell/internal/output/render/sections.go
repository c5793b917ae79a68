package render

import (
	"github.com/fatih/color"

	"stompsh/gateway/formats/amqp10"
	"stompsh/shell/internal/message/sections"
	"stompsh/shell/internal/output/event"
)

// allSections gives a line to each field of a message of AMQP 1.0, with its exact type. The headers above it have lost those.
func (s style) allSections(m event.Message) (lines []string) {
	for _, section := range sections.Of(m.Source) {
		fields, _ := section.Value.(amqp10.Map)
		for _, f := range fields {
			key, isText := amqp10.Name(f.Key)
			if !isText {
				key = amqp10.Text(f.Key)
			}
			label := s.paint(color.Faint, Safe(amqp10.Text(section.Key)+"."+key)+": ")
			lines = append(lines, label+Safe(amqp10.Text(f.Value))+s.paint(color.Faint, " ("+amqp10.TypeOf(f.Value)+")"))
		}
	}
	if lines == nil {
		return nil
	}
	return append(append([]string{s.paint(color.Faint, "as AMQP 1.0:")}, lines...), "")
}
