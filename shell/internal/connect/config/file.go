package config

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"stompsh/shell/internal/files/textfile"
	"stompsh/shell/internal/text/wording"
)

// MaxFile limits the size of the config file, a password file and the like, in bytes.
const MaxFile = 1 << 20

// Broker is one [brokers.NAME] table of the config file.
type Broker struct {
	URL          string `toml:"url"`
	API          string `toml:"api"`
	Vhost        string `toml:"vhost"`
	Protocol     string `toml:"protocol"`
	CA           string `toml:"ca"`
	Cert         string `toml:"cert"`
	Key          string `toml:"key"`
	Insecure     bool   `toml:"insecure"`
	PasswordEnv  string `toml:"password_env"`
	PasswordFile string `toml:"password_file"`
	AskPassword  bool   `toml:"ask_password"`
	Dialect      string `toml:"dialect"`
	NoReceipts   bool   `toml:"no_receipts"`
	// ReadOnlyKey is nil unless the file has it. False keeps the broker writable, whatever other entries say.
	ReadOnlyKey *bool `toml:"read_only"`
	ReadOnly    bool  `toml:"-"`
	// HTTPHeaders and ConnectHeaders hold "name: value" lines.
	HTTPHeaders    []string `toml:"http_headers"`
	ConnectHeaders []string `toml:"connect_headers"`
}

// configKeys are suggested in place of an unknown key.
var configKeys = []string{
	"url", "api", "vhost", "protocol", "ca", "cert", "key", "insecure",
	"password_env", "password_file", "ask_password", "read_only", "brokers",
	"dialect", "no_receipts", "http_headers", "connect_headers",
}

// StatePath returns a file in the user's config folder, or "" if there is no such folder.
func StatePath(name string) string {
	dir, err := os.UserConfigDir()
	if err != nil {
		return ""
	}
	return filepath.Join(dir, "stompsh", name)
}

const configFile = "config.toml"

// Brokers returns the named brokers. Without a file there are none.
func Brokers() (map[string]Broker, error) {
	path := StatePath(configFile)
	text, err := textfile.Read(path, MaxFile)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var file struct {
		Brokers map[string]Broker `toml:"brokers"`
	}
	// Unknown keys are refused: a mistyped read_only must not go unnoticed.
	if err := toml.NewDecoder(bytes.NewReader(text)).DisallowUnknownFields().Decode(&file); err != nil {
		return nil, configError(path, err)
	}
	for name, c := range file.Brokers {
		c.ReadOnly = c.ReadOnlyKey != nil && *c.ReadOnlyKey
		file.Brokers[name] = c
	}
	return file.Brokers, nil
}

// namedBroker returns one broker of the config file.
func namedBroker(name string) (Broker, error) {
	brokers, err := Brokers()
	if err != nil {
		return Broker{}, err
	}
	path := StatePath(configFile)
	c, found := brokers[name]
	if !found {
		names := append(slices.Sorted(maps.Keys(brokers)), "embedded")
		hint := cmp.Or(wording.DidYouMean(name, names), "; for a host, write amqp://"+name)
		return c, fmt.Errorf("there is no [brokers.%s] in %s%s", name, path, hint)
	}
	return c.withFullPaths(), nil
}

// withFullPaths has the broker's relative paths start from the config file's folder.
func (c Broker) withFullPaths() Broker {
	for _, named := range []*string{&c.CA, &c.Cert, &c.Key, &c.PasswordFile} {
		if *named != "" && !filepath.IsAbs(*named) {
			*named = filepath.Join(filepath.Dir(StatePath(configFile)), *named)
		}
	}
	return c
}

// configError gives the line's number but not its text, which may hold a password.
func configError(path string, err error) error {
	if unknown, ok := errors.AsType[*toml.StrictMissingError](err); ok {
		line, _ := unknown.Errors[0].Position()
		key := unknown.Errors[0].Key()
		hint := wording.DidYouMean(key[len(key)-1], configKeys)
		return fmt.Errorf("%s:%d: unknown key %s%s", path, line, strings.Join(key, "."), hint)
	}
	if malformed, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := malformed.Position()
		return fmt.Errorf("%s:%d: %w", path, line, err)
	}
	return fmt.Errorf("%s: %w", path, err)
}
