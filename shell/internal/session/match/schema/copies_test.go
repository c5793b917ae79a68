package schema

import (
	"os"
	"strings"
	"testing"
)

func TestAReferenceBesideAnIDThatIsAURLLeadsToALocalFile(t *testing.T) {
	t.Chdir(t.TempDir())
	write := func(name, text string) {
		if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	if err := os.Mkdir("common", 0o700); err != nil {
		t.Fatal(err)
	}
	write("broken.json", "{")
	write("address.json", `{"$id": "https://example.com/s/address.json", "required": ["city"], "properties": {"next": {"$ref": "order.json"}}}`)
	write("named.schema.json", `{"$id": "urn:shop:address", "required": ["city"]}`)
	write("common/parts.json", `{"$defs": {"address": {"required": ["city"]}}}`)
	for ref, refusal := range map[string]string{
		"address.json": "", "/s/address.json": "", "https://example.com/s/address.json": "", "urn:shop:address": "",
		"common/parts.json#/$defs/address": "",
		"none.json":                        "only local files", "https://example.org/s/address.json": "only local files",
	} {
		write("order.json", `{"$id": "https://example.com/s/order.json", "properties": {"to": {"$ref": "`+ref+`"}}}`)
		s, err := Load("order.json")
		if (err != nil) != (refusal != "") || err != nil && !strings.Contains(err.Error(), refusal) {
			t.Errorf("%s: %v", ref, err)
		}
		if err != nil {
			continue
		}
		if fits, misfit := violationsOf(t, s, `{"to": {"city": 1}}`), violationsOf(t, s, `{"to": {}}`); fits != "" || misfit != "at '/to': missing property 'city'" {
			t.Errorf("%s: %q and %q", ref, fits, misfit)
		}
	}
}
