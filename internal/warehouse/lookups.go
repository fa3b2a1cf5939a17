package warehouse

import (
	"context"
	"fmt"
)

// OtherOrgs returns the ids of the orgs, other than one, whose data the schema holds.
func (w *Warehouse) OtherOrgs(ctx context.Context, orgID string) ([]string, error) {
	if exists, err := w.Has(ctx, stateTable); !exists {
		return nil, err
	}
	return w.texts(ctx, w.Driver.DB(), fmt.Sprintf("select distinct org_id from %s where org_id <> %s", w.Table(stateTable), w.Dialect.Literal(orgID)))
}

// FieldNames returns every field that sf_meta_fields has ever listed for an object.
func (w *Warehouse) FieldNames(ctx context.Context, object string) ([]string, error) {
	return w.texts(ctx, w.Driver.DB(), fmt.Sprintf("select field_name from %s where object_name = %s order by field_name", w.Table(metaTable), w.Dialect.Literal(object)))
}
