package body

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bufbuild/protocompile/ast"
	"github.com/bufbuild/protocompile/linker"
	"github.com/bufbuild/protocompile/options"
	"github.com/bufbuild/protocompile/parser"
	"github.com/bufbuild/protocompile/reporter"
	"google.golang.org/protobuf/reflect/protoregistry"

	// These register the files that come with protoc.
	_ "google.golang.org/protobuf/types/gofeaturespb"
	_ "google.golang.org/protobuf/types/known/anypb"
	_ "google.golang.org/protobuf/types/known/apipb"
	_ "google.golang.org/protobuf/types/known/durationpb"
	_ "google.golang.org/protobuf/types/known/emptypb"
	_ "google.golang.org/protobuf/types/known/fieldmaskpb"
	_ "google.golang.org/protobuf/types/known/sourcecontextpb"
	_ "google.golang.org/protobuf/types/known/structpb"
	_ "google.golang.org/protobuf/types/known/timestamppb"
	_ "google.golang.org/protobuf/types/known/typepb"
	_ "google.golang.org/protobuf/types/known/wrapperspb"
	_ "google.golang.org/protobuf/types/pluginpb"

	"stompsh/shell/internal/lang/syntax"
)

const descriptorFile = "google/protobuf/descriptor.proto"

const featuresStart = `syntax = "proto2"; package pb; import "` + descriptorFile + `";`

// languageFeatures declares the options of two files that come with protoc, and that no Go package registers.
// They steer only the code that is generated for those languages.
var languageFeatures = map[string]string{
	"google/protobuf/cpp_features.proto": featuresStart + `
		extend google.protobuf.FeatureSet { optional CppFeatures cpp = 1000; }
		message CppFeatures {
			enum StringType { STRING_TYPE_UNKNOWN = 0; VIEW = 1; CORD = 2; STRING = 3; }
			optional bool legacy_closed_enum = 1;
			optional StringType string_type = 2;
		}`,
	"google/protobuf/java_features.proto": featuresStart + `
		extend google.protobuf.FeatureSet { optional JavaFeatures java = 1001; }
		message JavaFeatures {
			enum Utf8Validation { UTF8_VALIDATION_UNKNOWN = 0; DEFAULT = 1; VERIFY = 2; }
			optional bool legacy_closed_enum = 1;
			optional Utf8Validation utf8_validation = 2;
		}`,
}

// protoFiles takes .proto files through protocompile's stages. Its Compiler would do the same,
// but that package builds descriptors before main, which adds an eighth to the time of a short script.
type protoFiles struct {
	folders []string
	// paths are the files that have been read.
	paths    []string
	compiled map[string]linker.File
	symbols  linker.Symbols
	// options is for a tree that has its own descriptor.proto, which then says what options there are.
	options []options.InterpreterOption
}

// compileProto compiles a file, and lists those that it has read. Imports are looked for beside it, and then in the folders above it.
func compileProto(ctx context.Context, path string) (file linker.File, paths []string, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%s cannot be compiled: %v", path, cause)
		}
	}()
	folder, err := filepath.Abs(filepath.Dir(path))
	if err != nil {
		return nil, nil, err
	}
	files := &protoFiles{folders: []string{folder}, compiled: map[string]linker.File{}}
	for ; folder != filepath.Dir(folder); folder = filepath.Dir(folder) {
		files.folders = append(files.folders, filepath.Dir(folder))
	}
	if _, err := files.read(descriptorFile); err == nil {
		// A broken one is a fault only of the file that imports it.
		if own, err := files.compile(ctx, descriptorFile, nil); err == nil {
			files.options = append(files.options, options.WithOverrideDescriptorProto(own))
		}
	}
	file, err = files.compile(ctx, filepath.Base(path), nil)
	return file, files.paths, err
}

func (p *protoFiles) read(name string) (text []byte, err error) {
	for _, folder := range p.folders {
		if text, err = os.ReadFile(filepath.Join(folder, name)); !errors.Is(err, fs.ErrNotExist) {
			p.paths = append(p.paths, filepath.Join(folder, name))
			return text, err
		}
	}
	if declared, ok := languageFeatures[name]; ok {
		return []byte(declared), nil
	}
	return nil, err
}

// compile returns the file that an import names. importers is the chain of files that has led to it.
func (p *protoFiles) compile(ctx context.Context, name string, importers []string) (linker.File, error) {
	if file := p.compiled[name]; file != nil {
		return file, nil
	}
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	chain := append(slices.Clip(importers), name)
	if slices.Contains(importers, name) {
		return nil, fmt.Errorf("cycle found in imports: %s", strings.Join(chain, " -> "))
	}
	text, err := p.read(name)
	var file linker.File
	if err == nil {
		file, err = p.link(ctx, text, chain)
	} else if standard, unknown := protoregistry.GlobalFiles.FindFileByPath(name); unknown == nil {
		file, err = linker.NewFileRecursive(standard)
	}
	if err == nil {
		p.compiled[name] = file
	}
	return file, err
}

// link compiles the text of the last file in a chain of imports.
func (p *protoFiles) link(ctx context.Context, text []byte, chain []string) (linker.File, error) {
	faults := reporter.NewHandler(nil)
	tree, err := parser.Parse(chain[len(chain)-1], syntax.Decode(bytes.NewReader(text)), faults)
	if err != nil {
		return nil, err
	}
	parsed, err := parser.ResultFromAST(tree, true, faults)
	if err != nil {
		return nil, err
	}
	var imports linker.Files
	for _, declaration := range tree.Decls {
		statement, isImport := declaration.(*ast.ImportNode)
		if !isImport {
			continue
		}
		imported, err := p.compile(ctx, statement.Name.AsString(), chain)
		if _, placed := errors.AsType[reporter.ErrorWithPos](err); err != nil && !placed {
			err = reporter.Error(tree.NodeInfo(statement.Name), err)
		}
		if err != nil {
			return nil, err
		}
		imports = append(imports, imported)
	}
	file, err := linker.Link(parsed, imports, &p.symbols, faults)
	if err != nil {
		return nil, err
	}
	if _, err := options.InterpretOptions(file, faults, p.options...); err != nil {
		return nil, err
	}
	return file, file.ValidateOptions(faults, &p.symbols)
}
