package body

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"
)

func TestAProtoFileIsCompiledWithItsImports(t *testing.T) {
	const proto3 = `syntax = "proto3"; `
	for name, c := range map[string]struct {
		order, other string
		fault        string
	}{
		"in a folder above": {
			order: proto3 + `import "other.proto"; message Order { Item item = 1; }`,
			other: proto3 + `message Item {}`,
		},
		"reached twice": {
			order: proto3 + `import "other.proto"; import "google/protobuf/any.proto"; message Order { google.protobuf.Any a = 1; }`,
			other: proto3 + `import "google/protobuf/any.proto"; message Item { google.protobuf.Any a = 1; }`,
		},
		"with an option of its own": {
			order: proto3 + `import "other.proto"; message Order { int32 id = 1 [(unit) = "kg"]; }`,
			other: proto3 + `import "google/protobuf/descriptor.proto"; extend google.protobuf.FieldOptions { string unit = 5000; }`,
		},
		"with the features of each language": {
			order: `edition = "2023"; import "google/protobuf/cpp_features.proto"; import "google/protobuf/java_features.proto";
				import "google/protobuf/go_features.proto"; option features.(pb.go).legacy_unmarshal_json_enum = true;
				message Order { string id = 1 [features.(pb.cpp).string_type = VIEW, features.(pb.java).utf8_validation = VERIFY]; }`,
		},
		"missing":        {order: proto3 + `import "none.proto";`, fault: "order.proto:1:27: open "},
		"in a cycle":     {order: proto3 + `import "other.proto";`, other: proto3 + `import "order.proto";`, fault: "cycle found in imports"},
		"malformed":      {order: proto3 + `import "other.proto";`, other: proto3 + `massage Item {}`, fault: "other.proto:1:20: syntax error"},
		"unknown type":   {order: proto3 + `message Order { Item item = 1; }`, fault: "unknown type Item"},
		"unknown option": {order: proto3 + `message Order { int32 id = 1 [unit = "kg"]; }`, fault: "unit"},
		"unfit option":   {order: proto3 + `message Order { repeated string id = 1 [packed = true]; }`, fault: "packed"},
	} {
		t.Run(name, func(t *testing.T) {
			above := t.TempDir()
			order := filepath.Join(above, "shop", "order.proto")
			if err := os.Mkdir(filepath.Dir(order), 0o700); err != nil {
				t.Fatal(err)
			}
			for path, text := range map[string]string{order: c.order, filepath.Join(above, "other.proto"): c.other} {
				if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
					t.Fatal(err)
				}
			}
			_, err := LoadProto(t.Context(), order, "Order")
			if (err == nil) != (c.fault == "") || err != nil && !strings.Contains(err.Error(), c.fault) {
				t.Errorf("got %v, want %q", err, c.fault)
			}
		})
	}
}

func TestABrokenDescriptorFileMattersOnlyIfItIsImported(t *testing.T) {
	folder := t.TempDir()
	if err := os.CopyFS(folder, fstest.MapFS{
		descriptorFile:  {Data: []byte(`massage`)},
		"plain.proto":   {Data: []byte(`syntax = "proto3"; message Order {}`)},
		"imports.proto": {Data: []byte(`syntax = "proto3"; import "` + descriptorFile + `"; message Order {}`)},
	}); err != nil {
		t.Fatal(err)
	}
	if _, err := LoadProto(t.Context(), filepath.Join(folder, "plain.proto"), "Order"); err != nil {
		t.Error(err)
	}
	if _, err := LoadProto(t.Context(), filepath.Join(folder, "imports.proto"), "Order"); err == nil {
		t.Error("the broken file was imported")
	}
}
