package schema

import (
	"fmt"
	"net/url"
	"strings"
	"sync"
)

const site = "https://json-schema.org/"

// standardText returns what stands for the metaschema at a path of the site, or nil if there is none.
func standardText(name string) []byte {
	for d, folder := range draftFolders {
		if name == folder+"schema" {
			return dialect{draft: draft(d)}.metaschemaText()
		}
		if vocabulary, ok := strings.CutPrefix(name, folder+"meta/"); ok && draft(d) >= draft2019 {
			return dialect{draft(d), []string{vocabulary}}.metaschemaText()
		}
	}
	return nil
}

// standardName returns the path of an address at json-schema.org, and nothing for any other.
func standardName(address string) string {
	for _, site := range []string{site, "http://json-schema.org/"} {
		if address == site+"schema" {
			return draftFolders[draft2020] + "schema"
		}
		if name, ok := strings.CutPrefix(address, site); ok {
			return name
		}
	}
	return ""
}

// metaschemas keeps each dialect's compiled metaschema, so that a loop which loads a schema compiles that once.
var metaschemas sync.Map

func (d dialect) metaschema() (*node, error) {
	key := fmt.Sprint(d)
	if compiled, ok := metaschemas.Load(key); ok {
		return compiled.(*node), nil
	}
	location, err := url.Parse(site + draftFolders[d.draft] + "schema")
	if err != nil {
		return nil, err
	}
	value, err := parse(d.metaschemaText())
	if err != nil {
		return nil, err
	}
	docs := documents{}
	doc, err := docs.add(location, value)
	if err != nil {
		return nil, err
	}
	root := doc.nodes[""]
	if err := docs.link(root); err != nil {
		return nil, err
	}
	metaschemas.Store(key, root)
	return root, nil
}

// checkForm refuses a schema that does not fit its metaschema. A resource inside it is held to its own.
func (n *node) checkForm() error {
	if standardName(n.resource.document.location.String()) != "" {
		return nil
	}
	metaschema, err := n.resource.dialect.metaschema()
	if err != nil {
		return err
	}
	inner := map[string]bool{}
	for _, r := range n.resource.document.resources {
		if below, ok := strings.CutPrefix(r.root.pointer, n.pointer+"/"); ok && r.root.object()["$schema"] != nil {
			inner["/"+below] = true
			if err := r.root.checkForm(); err != nil {
				return err
			}
		}
	}
	violations := metaschema.violations(n.value, inner)
	if len(violations) == 0 {
		return nil
	}
	// What the file is says more than the rule that it happens to break.
	if err := otherKind(n.object()); err != nil {
		return err
	}
	return fmt.Errorf("it is not a valid JSON Schema: in %s: %s",
		lastPart(n.location()), strings.Join(violations, "; "))
}
