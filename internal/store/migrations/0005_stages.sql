-- A turn's stage is stored. Before, it followed from which of its fields were set.
-- The patterns can match only keys, since a quote within a JSON string has a backslash before it.

-- +goose Up
ALTER TABLE turns ADD COLUMN stage TEXT NOT NULL DEFAULT 'done';
UPDATE turns SET stage = CASE
    WHEN progress LIKE '%"settled":true%' THEN 'report'
    WHEN result <> 'null' AND progress LIKE '%"pushed":true%' THEN 'open'
    WHEN result <> 'null' THEN 'commit'
    WHEN brief IN ('', 'null') OR brief LIKE '%"superseded":true%' THEN 'brief'
    ELSE 'work'
END WHERE finished_at = 0;
