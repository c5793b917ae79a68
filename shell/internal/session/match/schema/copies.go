package schema

import (
	"net/url"
	"os"
	"path"
	"path/filepath"
	"strings"
)

// localCopy returns the file that stands for a URL to which the document refers, with that URL's fragment.
// An $id makes even "address.json" such a URL, though nothing need be published there. Without a file it returns the URL.
func (doc *document) localCopy(target *url.URL) *url.URL {
	wanted := withoutFragment(target)
	isKnown := doc.resources[wanted.String()] != nil || standardText(standardName(wanted.String())) != nil
	if isKnown || target.Scheme == "file" || doc.location.Scheme != "file" {
		return target
	}
	local := doc.neighbourWithID(wanted)
	if local == nil {
		local = doc.inSamePlace(wanted)
	}
	if local == nil {
		return target
	}
	local.Fragment, local.RawFragment = target.Fragment, target.RawFragment
	return local
}

// neighbourWithID returns the .json file in the document's folder that has this $id, or nil.
func (doc *document) neighbourWithID(id *url.URL) *url.URL {
	entries, _ := os.ReadDir(filepath.Dir(pathOf(doc.location))) // A folder that cannot be read has none.
	for _, entry := range entries {
		neighbour := doc.location.ResolveReference(&url.URL{Path: "./" + entry.Name()})
		if !strings.HasSuffix(entry.Name(), ".json") || !isRegular(neighbour) {
			continue
		}
		value, _ := read(neighbour) // Nor has a file that is not JSON.
		object, _ := value.(map[string]any)
		for _, keyword := range []string{"$id", "id"} {
			if text, _ := object[keyword].(string); strings.TrimSuffix(text, "#") == id.String() {
				return neighbour
			}
		}
	}
	return nil
}

// inSamePlace returns the file that lies to the document's file as a URL lies to the document's $id, or nil if there is none.
func (doc *document) inSamePlace(target *url.URL) *url.URL {
	id := doc.nodes[""].resource.base
	if id.Scheme != target.Scheme || id.Host != target.Host || id.Opaque != "" {
		return nil
	}
	relative, err := filepath.Rel(path.Dir(id.Path), target.Path)
	local := doc.location.ResolveReference(&url.URL{Path: "./" + filepath.ToSlash(relative)})
	if err != nil || !isRegular(local) {
		return nil
	}
	return local
}

func isRegular(file *url.URL) bool {
	info, err := os.Stat(pathOf(file))
	return err == nil && info.Mode().IsRegular()
}
