def test_native_lines_are_refused_with_their_numbers_and_bytes(read, small_blocks):
    lines = ['{"query": "Wok", "count": 2}', "", '{"query": "wok", "ad": 7}', '{"query": "cu', '{"user": 1}'] * 3
    reading = read("\n".join(lines))
    assert reading.counts == (6, 3, 6)
    assert reading.rows("row", "ad")[-2:] == [(10, None), (12, "7")]
    assert reading.causes[-2:] == [(14, "broken-json"), (15, "missing-field")]
    assert reading.refused[-1].original == b'{"user": 1}'


def test_ubi_is_read_from_bulk_files_and_from_exports(read):
    search = '{"user_query": "wok", "query_id": "q", "query": "{\\"match\\": 1}", "timestamp": 1777629600000}'
    click = '{"action_name": "click", "query_id": "q", "event_attributes": {"object": {"object_id": 5}}}'
    documents = (click, search, '{"action_name": "page_exit"}')
    bulk = "".join(f'{{"index": {{"_index": "ubi"}}}}\n{document}\n' for document in documents)
    export = "".join(f'{{"_index": "ubi", "_id": "1", "_source": {document}}}\n' for document in documents)
    for reading in read(bulk), read(export):
        assert (reading.log.layout.format, reading.refused) == ("ubi", [])
        assert reading.rows("query", "ad", "query_id", "ts") == [(None, "5", "q", None), ("wok", None, "q", 1777629600)]


def test_a_first_line_that_was_cut_does_not_hide_the_layout(read):
    assert read('ry": "pan"}\n{"query": "wok"}\n').causes == [(1, "broken-json")]
