package schema

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/url"
	"path/filepath"
	"strconv"
	"strings"

	"stompsh/shell/internal/files/textfile"
)

const maxFile = 16 << 20

// documents is the files that one schema has needed, by their URLs.
type documents map[string]*document

// document is one file.
type document struct {
	location *url.URL
	value    any
	// nodes has the schemas that were found in it, by their JSON pointers.
	nodes map[string]*node
	// resources has its root, and each schema with an $id, by their URLs.
	resources map[string]*resource
}

// resource is a schema with an address of its own, to which the references and anchors inside it are relative.
type resource struct {
	document                *document
	base                    *url.URL
	dialect                 dialect
	root                    *node
	anchors, dynamicAnchors map[string]*node
}

// compileFile compiles the schema at a path, which may end in a fragment such as #/$defs/order.
func (docs documents) compileFile(path string) (*node, error) {
	file, fragment, _ := strings.Cut(path, "#")
	if !strings.Contains(file, "://") {
		absolute, err := filepath.Abs(file)
		if err != nil {
			return nil, err
		}
		file = (&url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(absolute), "/")}).String()
	}
	location, err := url.Parse(file + "#" + fragment)
	if err != nil {
		return nil, err
	}
	root, err := docs.find(location, nil)
	if err != nil {
		return nil, err
	}
	return root, docs.link(root)
}

// find returns the schema at a URL. It looks among the resources that are near before it reads a file.
func (docs documents) find(target *url.URL, near map[string]*resource) (*node, error) {
	file := withoutFragment(target)
	r := near[file.String()]
	if r == nil {
		doc, err := docs.open(file)
		if err != nil {
			return nil, err
		}
		r = doc.nodes[""].resource
	}
	if target.Fragment == "" || strings.HasPrefix(target.Fragment, "/") {
		return r.document.schemaAt(r.root.pointer + target.Fragment)
	}
	if anchored := r.anchors[target.Fragment]; anchored != nil {
		return anchored, nil
	}
	return nil, fmt.Errorf("%s has no anchor %q", lastPart(file.String()), target.Fragment)
}

func (docs documents) open(location *url.URL) (*document, error) {
	if doc := docs[location.String()]; doc != nil {
		return doc, nil
	}
	value, err := read(location)
	if err != nil {
		return nil, err
	}
	return docs.add(location, value)
}

func (docs documents) add(location *url.URL, value any) (*document, error) {
	doc := &document{location: location, value: value, nodes: map[string]*node{}, resources: map[string]*resource{}}
	docs[location.String()] = doc
	root, err := doc.index(value, "", &resource{base: location, dialect: dialect{draft: draft2020}})
	if err != nil {
		return nil, err
	}
	// A file may refer to itself by its path, whatever its $id is.
	doc.resources[location.String()] = root.resource
	return doc, root.checkForm()
}

// schemaAt returns the schema at a JSON pointer. That may lead where no keyword does, as in an OpenAPI document.
func (doc *document) schemaAt(pointer string) (*node, error) {
	if known := doc.nodes[pointer]; known != nil {
		return known, nil
	}
	value, around, walked := doc.value, doc.nodes[""].resource, ""
	for token := range strings.SplitSeq(pointer[1:], "/") {
		var found bool
		if value, found = member(value, pointerUnescapes.Replace(token)); !found {
			return nil, fmt.Errorf("%s has nothing at %s", lastPart(doc.location.String()), pointer)
		}
		walked += "/" + token
		if passed := doc.nodes[walked]; passed != nil {
			around = passed.resource
		}
	}
	n, err := doc.index(value, pointer, around)
	if err != nil {
		return nil, err
	}
	return n, n.checkForm()
}

func member(container any, name string) (value any, found bool) {
	array, _ := container.([]any)
	if i, err := strconv.Atoi(name); err == nil && i >= 0 && i < len(array) {
		return array[i], true
	}
	object, _ := container.(map[string]any)
	value, found = object[name]
	return value, found
}

// read returns the JSON in a local file, however it was saved, or a standard metaschema. It never uses the network.
func read(location *url.URL) (value any, err error) {
	text := standardText(standardName(location.String()))
	if text == nil {
		text, err = readFile(location)
	}
	if err == nil {
		value, err = parse(text)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", lastPart(location.String()), err)
	}
	return value, nil
}

func readFile(location *url.URL) ([]byte, error) {
	if location.Scheme != "file" {
		return nil, errors.New("only local files are read; save a copy beside the schema, and refer to that")
	}
	return textfile.Read(pathOf(location), maxFile)
}

func (docs documents) files() (paths []string) {
	for _, doc := range docs {
		if doc.location.Scheme == "file" {
			paths = append(paths, pathOf(doc.location))
		}
	}
	return paths
}

func pathOf(file *url.URL) string {
	path := file.Path
	if onDrive := strings.TrimPrefix(path, "/"); filepath.VolumeName(onDrive) != "" {
		path = onDrive
	}
	return filepath.FromSlash(path)
}

func parse(text []byte) (value any, err error) {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	if err := decoder.Decode(&value); err != nil {
		return nil, explainNotJSON(text, err)
	}
	if _, err := decoder.Token(); !errors.Is(err, io.EOF) {
		return nil, explainNotJSON(text, errors.New("invalid character after top-level value"))
	}
	return value, nil
}

// resolve makes a reference absolute.
func resolve(base *url.URL, ref string) (*url.URL, error) {
	relative, err := url.Parse(ref)
	if err != nil {
		return nil, err
	}
	absolute := base.ResolveReference(relative)
	if !relative.IsAbs() && base.Opaque != "" {
		absolute.Opaque = base.Opaque // A URN has no path to resolve against.
	}
	return absolute, nil
}

func withoutFragment(location *url.URL) *url.URL {
	file := *location
	file.Fragment, file.RawFragment = "", ""
	return &file
}

// lastPart shortens a URL to its file's name and its fragment.
func lastPart(location string) string {
	file, _, _ := strings.Cut(location, "#")
	return location[strings.LastIndex(file, "/")+1:]
}
