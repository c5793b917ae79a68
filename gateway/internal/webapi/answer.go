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
	writeJSON(r.writer, http.StatusOK, r.columnsOf(encode(object)))
	return nil
}

func encode[T any](object T) json.RawMessage {
	text, _ := json.Marshal(object) // The API's types always marshal.
	return text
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
	writeJSON(r.writer, http.StatusOK, r.describeAll(r.sorted(rowsOf(items, func(T) string { return "" }))))
	return nil
}

func rowsOf[T any](items []T, name func(T) string) []row {
	rows := make([]row, len(items))
	for i, item := range items {
		rows[i] = row{name(item), func() json.RawMessage { return encode(item) }}
	}
	return rows
}

func (r *request) describeAll(rows []row) []json.RawMessage {
	objects := []json.RawMessage{}
	for _, each := range rows {
		if object := each.describe(); object != nil {
			objects = append(objects, r.columnsOf(object))
		}
	}
	return objects
}

func (r *request) sorted(rows []row) []row {
	query := r.URL.Query()
	if column := query.Get("sort"); column != "" {
		type keyed struct {
			row
			key gjson.Result
		}
		all := make([]keyed, len(rows))
		for i, each := range rows {
			all[i] = keyed{each, gjson.GetBytes(each.describe(), strings.ReplaceAll(gjson.Escape(column), `\.`, "."))}
		}
		slices.SortStableFunc(all, func(a, b keyed) int {
			// To gjson, false and true are two types, in that order.
			return cmp.Or(cmp.Compare(a.key.Type, b.key.Type), cmp.Compare(a.key.Num, b.key.Num), cmp.Compare(a.key.Str, b.key.Str))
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

type page struct {
	FilteredCount int               `json:"filtered_count"`
	ItemCount     int               `json:"item_count"`
	Items         []json.RawMessage `json:"items"`
	Page          int               `json:"page"`
	PageCount     int               `json:"page_count"`
	PageSize      int               `json:"page_size"`
	TotalCount    int               `json:"total_count"`
}

// answerPages writes a whole list or, if the query has a page, that page of the rows whose names fit it.
func (r *request) answerPages(rows []row, err error) error {
	if err != nil {
		return asMissingObject(err)
	}
	query := r.URL.Query()
	if !query.Has("page") {
		writeJSON(r.writer, http.StatusOK, r.describeAll(r.sorted(rows)))
		return nil
	}
	p := page{TotalCount: len(rows)}
	p.Page, _ = strconv.Atoi(query.Get("page")) // What is no number is zero, and is refused below.
	p.PageSize, _ = strconv.Atoi(cmp.Or(query.Get("page_size"), strconv.Itoa(defaultPageSize)))
	if p.Page < 1 || p.PageSize < 1 || p.PageSize > maxPageSize {
		return failure(http.StatusBadRequest, "invalid_pagination_parameters",
			fmt.Sprintf("Invalid pagination parameters: page number %d, page size %d", p.Page, p.PageSize))
	}
	pattern := query.Get("name")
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
	p.Items = r.describeAll(rows[(p.Page-1)*p.PageSize : min(len(rows), p.Page*p.PageSize)])
	p.ItemCount = len(p.Items)
	writeJSON(r.writer, http.StatusOK, p)
	return nil
}

// answerFirst writes the first item that is wanted.
func answerFirst[T any](r *request, items []T, err error, wanted func(T) bool) error {
	item, err := first(items, err, wanted)
	return answer(r, item, err)
}

func first[T any](items []T, err error, wanted func(T) bool) (item T, _ error) {
	if at := slices.IndexFunc(items, wanted); at >= 0 {
		return items[at], nil
	}
	return item, cmp.Or[error](err, errNotFound)
}

func keep[T any](items []T, wanted func(T) bool) []T {
	return slices.DeleteFunc(items, func(item T) bool { return !wanted(item) })
}
