package body

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/bufbuild/protocompile/linker"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/dynamicpb"
)

// Proto is a protobuf message type.
type Proto struct {
	// Files are the .proto file and those that it imports.
	Files   []string
	message protoreflect.MessageDescriptor
	// types resolves what a field of type Any holds.
	types interface {
		protoregistry.MessageTypeResolver
		protoregistry.ExtensionTypeResolver
	}
}

// LoadProto compiles a .proto file, and finds a message type in it by its name, with or without the package.
func LoadProto(ctx context.Context, path, typeName string) (*Proto, error) {
	if _, err := os.Stat(path); err != nil {
		return nil, err
	}
	file, paths, err := compileProto(ctx, path)
	if err != nil {
		return nil, err
	}
	all := messagesIn(file.Messages())
	var names []string
	for _, message := range all {
		name := string(message.FullName())
		if name == typeName || name == string(file.Package())+"."+typeName {
			return &Proto{Files: paths, message: message, types: linker.Files{file}.AsResolver()}, nil
		}
		names = append(names, name)
	}
	return nil, fmt.Errorf("%s has no message %s; it has: %s", path, typeName, strings.Join(names, ", "))
}

func messagesIn(list protoreflect.MessageDescriptors) []protoreflect.MessageDescriptor {
	var all []protoreflect.MessageDescriptor
	for i := range list.Len() {
		if message := list.Get(i); !message.IsMapEntry() {
			all = slices.Concat(all, []protoreflect.MessageDescriptor{message}, messagesIn(message.Messages()))
		}
	}
	return all
}

func (p *Proto) parse(data []byte) (*dynamicpb.Message, error) {
	// A nested message can be two bytes, and costs a hundred times that to read.
	const most = 4 << 20
	if len(data) > most {
		return nil, fmt.Errorf("it is larger than the limit of %d MiB", most>>20)
	}
	message := dynamicpb.NewMessage(p.message)
	return message, proto.UnmarshalOptions{Resolver: p.types, RecursionLimit: MaxDepth}.Unmarshal(data, message)
}

func (p *Proto) toJSON(data []byte) ([]byte, error) {
	message, err := p.parse(data)
	if err != nil {
		return nil, err
	}
	text, err := protojson.MarshalOptions{UseProtoNames: true, EmitDefaultValues: true, Resolver: p.types}.Marshal(message)
	if err != nil {
		return nil, err
	}
	// protojson varies its spacing on purpose.
	var compact bytes.Buffer
	err = json.Compact(&compact, text)
	return compact.Bytes(), err
}

func (p *Proto) set(data []byte, change Change) ([]byte, error) {
	before, err := p.parse(data)
	if err != nil {
		return nil, err
	}
	text, err := p.toJSON(data)
	if err != nil {
		return nil, err
	}
	text, err = plainJSON{}.set(text, change)
	if err != nil {
		return nil, err
	}
	after := dynamicpb.NewMessage(p.message)
	if err := (protojson.UnmarshalOptions{Resolver: p.types}).Unmarshal(text, after); err != nil {
		return nil, fmt.Errorf("the change does not fit %s: %w", p.message.FullName(), err)
	}
	keepUnknownFields(before, after)
	return proto.MarshalOptions{Deterministic: true}.Marshal(after)
}

// keepUnknownFields carries over the fields that the .proto file lacks, which JSON cannot hold.
// The publisher may well have a newer file than the user.
func keepUnknownFields(from, to protoreflect.Message) {
	to.SetUnknown(from.GetUnknown())
	for field, old := range from.Range {
		if field.Message() == nil || !to.Has(field) {
			continue
		}
		edited := to.Mutable(field)
		switch {
		case field.IsMap():
			for key, value := range old.Map().Range {
				if field.MapValue().Message() != nil && edited.Map().Has(key) {
					keepUnknownFields(value.Message(), edited.Map().Mutable(key).Message())
				}
			}
		case field.IsList():
			for i := range min(old.List().Len(), edited.List().Len()) {
				keepUnknownFields(old.List().Get(i).Message(), edited.List().Get(i).Message())
			}
		default:
			keepUnknownFields(old.Message(), edited.Message())
		}
	}
}
