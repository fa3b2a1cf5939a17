package record

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"sf2dbt/internal/schema"
)

var testKey = []byte("Jefe")

func hashOf(text string) string {
	mac := hmac.New(sha256.New, testKey)
	mac.Write([]byte(text))
	return base64.StdEncoding.EncodeToString(mac.Sum(nil))
}

func hashedField(f schema.Field) []schema.Field {
	f.Protect(schema.Hashed)
	return []schema.Field{f}
}

func keyedCSV(t rapid.TB, fields []schema.Field, text string) (records []string) {
	converter := NewConverter(fields, "").WithHashKey(testKey)
	if _, err := converter.CSV(strings.NewReader(text), collect(&records)); err != nil {
		t.Fatal(err)
	}
	return records
}

func TestAHashIsThatOfThePlainValueByEitherAPI(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		f := field("A", rapid.SampledFrom(fieldTypes).Draw(t, "type"))
		kind := f.Type
		if f.SalesforceType != "" {
			kind = anyType
		}
		bulk, rest := drawValue(t, kind)
		page := "A\n" + quoteCSV(bulk) + "\n"
		plain, err := Values([]byte(keyedCSV(t, []schema.Field{f}, page)[0]))
		if err != nil || strings.Contains(bulk, "@") {
			t.Skip("an address is lower-cased")
		}
		want := "{}"
		if plain["A"] != "" {
			want = `{"A":"` + hashOf(plain["A"]) + `"}`
		}
		got := keyedCSV(t, hashedField(f), page)
		_, err = NewConverter(hashedField(f), "").WithHashKey(testKey).JSON([]byte(`[{"A":`+rest+`}]`), collect(&got))
		if err != nil || !slices.Equal(got, []string{want, want}) {
			t.Fatalf("%q gave %s, %v; want %s", bulk, got, err, want)
		}
	})
}

func TestHashesOfKnownValues(t *testing.T) {
	for _, c := range []struct{ salesforceType, value, want string }{
		// RFC 4231, test case 2.
		{"string", "what do ya want for nothing?", "W9zBRr9gdU5qBCQmCJV1x1oAPwidJzmDnexYuWTsOEM="},
		{"email", "ZOË@Localhost", hashOf("zoë@localhost")},
		{"string", "Ann@Example.com", hashOf("ann@example.com")},
		{"string", "Ann @ Example.com", hashOf("Ann @ Example.com")},
		{"string", "a\xffb", hashOf("a\ufffdb")},
	} {
		fields := hashedField(schema.Field{Name: "A", Type: schema.Text, SalesforceType: c.salesforceType})
		if got := keyedCSV(t, fields, "A\n"+c.value+"\n")[0]; got != `{"A":"`+c.want+`"}` {
			t.Errorf("%q gave %s, want %s", c.value, got, c.want)
		}
	}
}

func TestInDoubtAValueIsLeftOut(t *testing.T) {
	if got, _ := fromCSV(hashedField(field("A", schema.Text)), "A\nsecret\n"); !slices.Equal(got, []string{"{}"}) {
		t.Errorf("without a key: %s", got)
	}
	value := field("NewValue", anyType)
	value.Guard = &schema.Guard{Logged: map[string]*schema.Guard{"title": {}}}
	const page = "Field,NewValue\nTitle,Chief\nUnknown,secret\n"
	want := []string{`{"Field":"Title","NewValue":"Chief"}`, `{"Field":"Unknown"}`}
	if got := keyedCSV(t, append(textFields("Field"), value), page); !slices.Equal(got, want) {
		t.Errorf("got %s, want %s", got, want)
	}
	if got := keyedCSV(t, []schema.Field{value}, page); !slices.Equal(got, []string{"{}", "{}"}) {
		t.Errorf("without the field's name: %s", got)
	}
}
