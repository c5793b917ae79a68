package webapi

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"stompsh/gateway/broker"
)

const (
	defaultPageSize = 100
	maxPageSize     = 500
)

// answer writes one object, with the columns that the query asks for.
func answer[T any](r *request, object T, err error) error {
	if err != nil {
		return asMissingObject(err)
	}
	out := startJSON(r.writer, http.StatusOK)
	out.write(r.columnsOf(encode(object)))
	out.text("\n")
	return nil
}

func (r *request) columnsOf(object json.RawMessage) json.RawMessage {
	columns := r.URL.Query().Get("columns")
	if columns == "" {
		return object
	}
	var whole broker.Table
	_ = json.Unmarshal(object, &whole) // It was encoded here.
	return encode(pick(whole, strings.Split(columns, ",")))
}

// pick keeps the fields at these paths, whose parts are joined by dots.
func pick(whole broker.Table, paths []string) (kept broker.Table) {
	for _, f := range whole {
		var inner []string
		for _, path := range paths {
			if rest, within := strings.CutPrefix(path, f.Name+"."); within {
				inner = append(inner, rest)
			}
		}
		nested, isTable := f.Value.(broker.Table)
		switch {
		case slices.Contains(paths, f.Name):
			kept = append(kept, f)
		case isTable && inner != nil:
			kept = append(kept, broker.Field{Name: f.Name, Value: pick(nested, inner)})
		}
	}
	return kept
}

// row is an item of a list. It is described only if it is needed, since a page is a small part of a long list.
type row struct {
	name string
	// describe returns nil if the item has gone meanwhile.
	describe func() json.RawMessage
}

// answerList writes a list that cannot be had in pages.
func answerList[T any](r *request, items []T, err error) error {
	if err != nil {
		return asMissingObject(err)
	}
	r.writeList(rowsOf(items, func(T) string { return "" }))
	return nil
}

func rowsOf[T any](items []T, name func(T) string) []row {
	rows := make([]row, len(items))
	for i := range items {
		rows[i] = row{name(items[i]), func() json.RawMessage { return encode(items[i]) }}
	}
	return rows
}

func (r *request) writeList(rows []row) {
	out := startJSON(r.writer, http.StatusOK)
	r.writeRows(out, r.sorted(rows))
	out.text("\n")
}

// writeRows writes an array of the rows that still exist, and returns how many those are.
func (r *request) writeRows(out *jsonStream, rows []row) int {
	return out.list(len(rows), func(i int) json.RawMessage {
		object := rows[i].describe()
		if object == nil {
			return nil
		}
		return r.columnsOf(object)
	})
}

func (r *request) sorted(rows []row) []row {
	query := r.URL.Query()
	if column := query.Get("sort"); column != "" {
		type keyed struct {
			row
			key gjson.Result
		}
		all := make([]keyed, len(rows))
		path := strings.ReplaceAll(gjson.Escape(column), `\.`, ".") // Only the dots keep their meaning to gjson.
		for i, each := range rows {
			key := gjson.GetBytes(each.describe(), path)
			key.Raw = "" // It is not compared, and may be large.
			all[i] = keyed{each, key}
		}
		slices.SortStableFunc(all, func(a, b keyed) int {
			// To gjson, false and true are two types, in that order.
			return cmp.Or(
				cmp.Compare(a.key.Type, b.key.Type),
				cmp.Compare(a.key.Num, b.key.Num),
				cmp.Compare(a.key.Str, b.key.Str),
			)
		})
		for i := range all {
			rows[i] = all[i].row
		}
	}
	if query.Get("sort_reverse") == "true" {
		slices.Reverse(rows)
	}
	return rows
}

// page is what comes with the items of a page.
type page struct {
	FilteredCount int `json:"filtered_count"`
	ItemCount     int `json:"item_count"`
	Page          int `json:"page"`
	PageCount     int `json:"page_count"`
	PageSize      int `json:"page_size"`
	TotalCount    int `json:"total_count"`
}

// answerPages writes a whole list or, if the query has a page, that page of the rows whose names fit it.
func (r *request) answerPages(rows []row, err error) error {
	if err != nil {
		return asMissingObject(err)
	}
	query := r.URL.Query()
	if !query.Has("page") {
		r.writeList(rows)
		return nil
	}
	p := page{TotalCount: len(rows)}
	p.Page, _ = strconv.Atoi(query.Get("page")) // Anything but a number gives zero, which is refused below.
	p.PageSize, _ = strconv.Atoi(cmp.Or(query.Get("page_size"), strconv.Itoa(defaultPageSize)))
	if p.Page < 1 || p.PageSize < 1 || p.PageSize > maxPageSize {
		return failure(http.StatusBadRequest, "invalid_pagination_parameters",
			fmt.Sprintf("Invalid pagination parameters: page number %d, page size %d", p.Page, p.PageSize))
	}
	pattern := query.Get("name")
	// A long expression can compile to a program of a hundred megabytes.
	if err := broker.CheckShort("the name to look for", pattern); err != nil {
		return err
	}
	if query.Get("use_regex") != "true" {
		pattern = regexp.QuoteMeta(pattern)
	}
	wanted, err := regexp.Compile("(?i)" + pattern)
	if err != nil {
		return badRequest("name is not a regular expression")
	}
	rows = r.sorted(slices.DeleteFunc(rows, func(each row) bool { return !wanted.MatchString(each.name) }))
	p.FilteredCount = len(rows)
	p.PageCount = (len(rows) + p.PageSize - 1) / p.PageSize
	if p.Page > max(1, p.PageCount) {
		return failure(http.StatusBadRequest, "page_out_of_range",
			fmt.Sprintf("Page out of range, page: %d page size: %d, len: %d", p.Page, p.PageSize, len(rows)))
	}
	start := (p.Page - 1) * p.PageSize
	out := startJSON(r.writer, http.StatusOK)
	out.text(`{"items":`)
	p.ItemCount = r.writeRows(out, rows[start:min(len(rows), start+p.PageSize)])
	out.text(",")
	out.inside(p)
	out.text("}\n")
	return nil
}

// first returns the first item that is wanted. err is that of the call which listed the items, and is passed on.
func first[T any](items []T, err error, wanted func(T) bool) (T, error) {
	var none T
	if err != nil {
		return none, err
	}
	at := slices.IndexFunc(items, wanted)
	if at < 0 {
		return none, errNotFound
	}
	return items[at], nil
}

// keep filters items in place.
func keep[T any](items []T, wanted func(T) bool) []T {
	return slices.DeleteFunc(items, func(item T) bool { return !wanted(item) })
}
