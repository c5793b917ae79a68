package shell

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"stompsh/shell/internal/command"
	"stompsh/shell/internal/spelling"
	"stompsh/shell/internal/syntax"
)

// flagWords is a pflag.Value that passes a flag on as the words that a script would have.
type flagWords struct {
	flag  command.Param
	words *[]syntax.Word
}

func (f flagWords) Set(value string) error {
	switch name := syntax.Plain("--" + f.flag.Name); {
	case f.flag.Kind != command.Switch:
		*f.words = append(*f.words, name, syntax.Plain(value))
	case value != "true":
		return errors.New("it takes no value")
	default:
		*f.words = append(*f.words, name)
	}
	return nil
}

func (flagWords) String() string { return "" }

func (f flagWords) Type() string {
	if _, value, takesOne := strings.Cut(f.flag.FlagUsage(), " "); takesOne {
		return value
	}
	return "bool" // which pflag knows to print as nothing
}

func suggestFlag(cmd *cobra.Command, err error) error {
	unknown, ok := errors.AsType[*pflag.NotExistError](err)
	if !ok {
		return err
	}
	var names []string
	cmd.Flags().VisitAll(func(f *pflag.Flag) { names = append(names, "--"+f.Name) })
	return fmt.Errorf("%w%s", err, spelling.DidYouMean("--"+unknown.GetSpecifiedName(), names))
}

// size is a pflag.Value of bytes.
type size int

func (s *size) Set(text string) error {
	n, err := command.ParseSize(text)
	*s = size(n)
	return err
}

func (*size) String() string { return "" }

func (*size) Type() string { return string(command.Size) }
