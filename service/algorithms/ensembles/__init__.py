"""The loops that fit members and combine them: bagging, boosting, cascades and stacking."""
