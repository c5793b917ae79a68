package messages

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"stompsh/shell/internal/message/body"
	"stompsh/shell/internal/output/event"
	"stompsh/shell/internal/session/interp"
	"stompsh/shell/internal/text/wording"
)

// noteNewFields points out what --set and --set-header have added and not replaced, since a typo does just that.
// Most new headers are meant, so one is noted only if the message has another that is spelt much like it.
func noteNewFields(call *interp.Call, before, after event.Message) {
	var headers []string
	for _, h := range before.Frame.Headers {
		if after.Frame.Headers.Has(h.Name) {
			headers = append(headers, h.Name)
		}
	}
	for _, h := range call.Values("set-header") {
		if near := wording.NearMisses(h.Name, headers); len(near) > 0 && !before.Frame.Headers.Has(h.Name) {
			call.Note("the header %s is new: #%d has %s", h.Name, before.N, strings.Join(near, " and "))
		}
	}
	if !call.Has("set") {
		return
	}
	was, _ := before.Decode() // --set has decoded it already, and has encoded the other.
	now, _ := after.Decode()
	for _, d := range body.Diff(was.Bytes, now.Bytes) {
		if d.Was != "" || len(d.Path) == 0 {
			continue
		}
		parent, key := d.Path[:len(d.Path)-1], d.Path[len(d.Path)-1]
		var near []string
		for _, other := range wording.Closest(key, keysAt(was.Bytes, parent)) {
			near = append(near, strings.Join(append(slices.Clip(parent), other), "."))
		}
		call.Note("the field %s is new%s", strings.Join(d.Path, "."),
			wording.If(near != nil, "; did you mean %s?", strings.Join(near, " or ")))
	}
}

// keysAt returns the keys of the object at a path of a JSON document.
func keysAt(document []byte, path []string) (keys []string) {
	value := gjson.ParseBytes(document)
	for _, key := range path {
		value = value.Get(gjson.Escape(key))
	}
	for key := range value.ForEach {
		keys = append(keys, key.Str)
	}
	return keys
}
