package console

import (
	"errors"
	"io"
	"os"
	"os/signal"
	"strings"

	"golang.org/x/term"
)

// Options configure a Terminal.
type Options struct {
	Colour bool
	// HistoryFile may be empty, for a history that is not kept.
	HistoryFile string
	// Complete is given all the text before the cursor. It runs within ReadLine.
	Complete func(before string) Completion
	// Interrupt is called, from another goroutine, on Ctrl-C. It returns false if no step is running,
	// and the key then goes to ReadLine.
	Interrupt func() bool
}

// Terminal is the full console. It holds raw mode from Open to Close.
type Terminal struct {
	options Options
	screen  *screen
	keys    *keyQueue
	editor  *editor
	history *history
	resized chan os.Signal
}

// Open puts the terminal in raw mode. The caller must Close it, on every way out.
func Open(in, out *os.File, options Options) (*Terminal, error) {
	cooked, err := term.GetState(int(in.Fd()))
	if err != nil {
		return nil, err
	}
	t := &Terminal{
		options: options,
		screen:  &screen{in: in, out: out, cooked: cooked},
		keys:    newKeyQueue(),
		history: loadHistory(options.HistoryFile),
		resized: make(chan os.Signal, 1),
	}
	t.editor, err = newEditor(t)
	if err != nil {
		return nil, err
	}
	if err := t.screen.enterRawMode(); err != nil {
		return nil, err
	}
	notifyResize(t.resized)
	go t.read(in) // it lasts as long as the process: a read of a terminal cannot be cancelled
	return t, nil
}

// restoreOnPanic restores the terminal before a panic on this goroutine ends the process.
func (t *Terminal) restoreOnPanic() {
	if cause := recover(); cause != nil {
		t.screen.close()
		panic(cause)
	}
}

func (t *Terminal) read(in io.Reader) {
	defer t.restoreOnPanic()
	defer t.keys.close()
	var d decoder
	buffer := make([]byte, 32<<10)
	for {
		n, err := in.Read(buffer)
		for _, k := range d.decode(buffer[:n]) {
			switch k {
			case keyCtrlZ:
				t.screen.suspend()
			case keyCtrlC:
				t.keys.clear() // whatever was typed ahead assumed that the running step would succeed
				if !t.options.Interrupt() {
					t.keys.push(k)
				}
			default:
				t.keys.push(k)
			}
		}
		if err != nil {
			return
		}
	}
}

// ReadLine implements Console.
func (t *Terminal) ReadLine(prompt string) (string, error) {
	defer t.restoreOnPanic()
	// Pasted lines bypass the editor, which takes 10 ms a key.
	line, whole := t.keys.wholeLine()
	var err error
	if !whole {
		line, err = t.editor.edit(prompt)
	}
	echo := t.editor.paintPrompt(prompt) + line
	if errors.Is(err, ErrInterrupted) {
		echo += "^C"
	}
	t.screen.commit(echo)
	return fromSymbols.Replace(line), err
}

// ReadSecret implements Console.
func (t *Terminal) ReadSecret(prompt string) (string, error) {
	columns, _ := t.screen.size()
	t.screen.paint(picture{text: prompt, column: len(prompt), width: max(columns, len(prompt)+1)})
	defer t.screen.commit(prompt)
	var secret []rune
	for {
		switch k := t.editor.nextKey(); {
		case k == keyEnter:
			return string(secret), nil
		case k == keyCtrlC || k == keyClosed:
			return "", ErrInterrupted
		case k == keyBackspace || k == keyCtrlH:
			secret = secret[:max(0, len(secret)-1)]
		case k.isText():
			secret = append(secret, []rune(string(k))...)
		}
	}
}

// The editor holds one line of printable text, so these stand for a tab and a line break in it.
const (
	tabSymbol     = "␉"
	newlineSymbol = "␤"
)

var (
	fromSymbols = strings.NewReplacer(tabSymbol, "\t", newlineSymbol, "\n")
	toSymbols   = strings.NewReplacer("\t", tabSymbol, "\n", newlineSymbol)
)

// Write implements Console.
func (t *Terminal) Write(p []byte) (int, error) { return len(p), t.screen.print(p) }

// Remember implements Console.
func (t *Terminal) Remember(entry string) { t.history.add(toSymbols.Replace(entry)) }

// Close implements Console.
func (t *Terminal) Close() {
	signal.Stop(t.resized)
	t.screen.close()
	t.keys.close()
}
