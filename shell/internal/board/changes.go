package board

import (
	"crypto/rand"
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"stompsh/shell/internal/text/secret"
)

// feed turns a run of scenes into changes. The zero feed has no scene yet.
type feed struct {
	// id tells its versions from those of any other feed.
	id      string
	version int
	// lists has each list of the latest scene by its name, and each item as JSON.
	lists map[string][]string
	// steps lead up to the latest version, the oldest first. They are kept only while they are smaller than the scene.
	steps     []json.RawMessage
	stepBytes int
	// whole is the latest scene, once it has been asked for.
	whole json.RawMessage
}

// edit replaces some items of a list. At is an index into the list as the edits before have left it.
type edit struct {
	At     int               `json:"at"`
	Remove int               `json:"remove"`
	Insert []json.RawMessage `json:"insert,omitempty"`
}

func encodeEach[T any](items []T, secrets *secret.Masker) []string {
	encoded := make([]string, len(items))
	for i, item := range secret.Without(secrets, items) {
		text, _ := json.Marshal(item) // It holds only text and numbers.
		encoded[i] = string(text)
	}
	return encoded
}

// update makes a scene the latest. The version stays if nothing has changed.
func (f *feed) update(s scene, secrets *secret.Masker) {
	lists := map[string][]string{
		"exchanges": encodeEach(s.Exchanges, secrets),
		"queues":    encodeEach(s.Queues, secrets),
		"consumers": encodeEach(s.Consumers, secrets),
		"links":     encodeEach(s.Links, secrets),
	}
	before := f.lists
	f.lists = lists
	if before == nil {
		f.id = rand.Text()[:8]
		return
	}
	step, sceneBytes := map[string][]edit{}, 0
	for name, items := range lists {
		if !slices.Equal(before[name], items) {
			step[name] = editsBetween(before[name], items)
		}
		for _, item := range items {
			sceneBytes += len(item)
		}
	}
	if len(step) == 0 {
		return
	}
	encoded, _ := json.Marshal(step) // Its items are JSON already.
	f.version++
	f.whole = nil
	f.steps = append(f.steps, encoded)
	for f.stepBytes += len(encoded); f.stepBytes > sceneBytes; f.steps = slices.Delete(f.steps, 0, 1) {
		f.stepBytes -= len(f.steps[0])
	}
}

// editsBetween returns the edits that turn one list into another. They are the fewest unless items have changed places.
func editsBetween(before, after []string) (edits []edit) {
	toCome := make(map[string]int, len(after))
	for _, item := range after {
		toCome[item]++
	}
	var open *edit
	for at := 0; len(before) > 0 || at < len(after); {
		if len(before) > 0 && at < len(after) && before[0] == after[at] {
			open = nil
			toCome[after[at]]--
			before = before[1:]
			at++
			continue
		}
		if open == nil {
			edits = append(edits, edit{At: at})
			open = &edits[len(edits)-1]
		}
		if len(before) > 0 && toCome[before[0]] == 0 {
			open.Remove++
			before = before[1:]
		} else {
			open.Insert = append(open.Insert, json.RawMessage(after[at]))
			toCome[after[at]]--
			at++
		}
	}
	return edits
}

// since returns the latest version, and what a page with another needs to get there: the steps, or else the whole scene.
func (f *feed) since(has string) (version string, steps []json.RawMessage, whole json.RawMessage) {
	if f.lists == nil {
		return "", nil, nil
	}
	version = f.id + "." + strconv.Itoa(f.version)
	id, number, _ := strings.Cut(has, ".")
	if n, err := strconv.Atoi(number); err == nil && id == f.id && n <= f.version && n >= f.version-len(f.steps) {
		return version, slices.Clone(f.steps[len(f.steps)-(f.version-n):]), nil
	}
	if f.whole == nil {
		lists := map[string]json.RawMessage{}
		for name, items := range f.lists {
			lists[name] = json.RawMessage("[" + strings.Join(items, ",") + "]")
		}
		f.whole, _ = json.Marshal(lists) // They are JSON already.
	}
	return version, nil, f.whole
}
