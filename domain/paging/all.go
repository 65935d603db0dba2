package paging

// All reads a list to its end.
func All[T any](read func(Request) (Page[T], error)) ([]T, error) {
	var items []T
	for request := (Request{Limit: MaxLimit}); ; {
		page, err := read(request)
		if err != nil {
			return nil, err
		}
		if items = append(items, page.Items...); page.Next == nil {
			return items, nil
		}
		request.Cursor = *page.Next
	}
}
